"""hyperqueue_array.py DIR TASKS CPUS PROGRAM: prints the seconds that HyperQueue takes to run them."""

import sys
import time

from hyperqueue import Job
from hyperqueue.cluster import LocalCluster, WorkerConfig

directory, tasks, cpus, program = sys.argv[1:]
with LocalCluster(directory, WorkerConfig(cores=int(cpus))) as cluster:
    client = cluster.client()

    def run(count: int) -> float:
        job = Job(default_workdir=directory)
        for _ in range(count):
            job.program([program], stdout=None, stderr=None)
        started = time.perf_counter()
        # This raises if any task fails.
        client.wait_for_jobs([client.submit(job)])
        return time.perf_counter() - started

    # The worker has connected once this ends.
    run(1)
    print(run(int(tasks)))
