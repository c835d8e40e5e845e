//! `squeue`, `sinfo`, `scontrol` and `sacct`, beside Slurm's with the same nodes and jobs.

use std::collections::HashMap;
use std::process::Command;

use crate::harness::{Finished, Process, Site, Slurm, Workspace, wait_for};
use crate::job_scripts::{run_line, split_line};

const OUR_PARTITIONS: &str = "[[partition]]\nname = 'short'\nmax_time = '30m'\nmax_nodes = 2\n\
     default = true\n[[partition]]\nname = 'long'\n";
const THEIR_PARTITIONS: &str = "PartitionName=short Nodes=ALL Default=YES MaxTime=30 MaxNodes=2\n\
     PartitionName=long Nodes=ALL MaxTime=INFINITE";

/// Each with the state and reason that it comes to. The ids count from 1.
const JOBS: [(&str, &str); 6] = [
    ("-J done -t 5 --wrap 'exit 3'", "F NonZeroExitCode"),
    (
        "-J wide_and_long -N2 -n3 -t 10 --wrap 'sleep 600'",
        "R None",
    ),
    ("-p long -N2 -n4 -t 2-3:04 --wrap date", "PD Resources"),
    ("-d afterok:2 --mem=100 -t 5 --wrap date", "PD Dependency"),
    ("-H -a 1-7:2%2 -t 5 --wrap date", "PD JobHeldUser"),
    ("-H -a 1-21:2 -t 5 -J sweep --wrap date", "PD JobHeldUser"),
];

const ALIKE: [&str; 42] = [
    "squeue -j 1,2,3,4,5",
    "squeue -l -t all -j 1,2,3,4,6",
    "squeue --start -j 5,6",
    "squeue -r -j 5",
    "squeue -j 5_3",
    "squeue -j 1",
    "squeue -j 99",
    "squeue -j 98,99",
    "squeue --me -t running",
    "squeue -n sweep,done -p short -h",
    "squeue -w node2 -o '<%5j%.5j %i>'",
    "squeue -S -i -t all -o '%A|%F|%K|%a|%C|%D|%V|%l|%M|%m|%N|%B|%r|%R|%Z|%T|%u'",
    "squeue -j 2 -O 'JobID,Name:5,State:.10|,UserName:|,NumTasks,StdOut:0'",
    // As Nextflow, Parsl and Snakemake ask.
    "squeue --noheader -o '%i %t' -t all -p long",
    "squeue --noheader --format='%i %t' --job 2,3,99",
    "squeue '--format=%i|%T' --states=all --noheader --name done",
    "sinfo -o %P",
    "sinfo",
    "sinfo -l",
    "sinfo -N -p short",
    "sinfo -s",
    "sinfo -h -p long -t idle,drain -o '%D %N'",
    "sinfo -h -t alloc -o '%D %N'",
    "sinfo -o '%D %C %N'",
    "sinfo -o '%P|%R|%a|%l|%L|%D|%t|%T|%N|%c|%C|%F|%A|%G|%E|%s'",
    "sinfo -R -o '%20E %N'",
    "sinfo -N -p long -n node[2-3] -O NodeList:8,Partition,StateLong,CPUsState",
    "scontrol show hostnames x[08-10],y",
    "scontrol show hostnames r[1-2]n[9-10]",
    "scontrol show hostlist n3,n1,n2,m01,m02",
    "SLURM_NODELIST=n[2-3] scontrol show hostname",
    "scontrol show job 99",
    "scancel",
    "scontrol uhold 4",
    "squeue -j 4",
    "scontrol release 4",
    "scancel -n sweep",
    "scancel -t PENDING -p long",
    "scancel 4",
    "scancel 1",
    "squeue",
    "squeue -h -t CA -j 3,4 -o '%i %T'",
];

struct Pair {
    slurm: Slurm,
    user: Workspace,
}

impl Pair {
    fn ours(&self, line: &str) -> Finished {
        run_line(&self.user, line, "")
    }

    fn theirs(&self, line: &str) -> Finished {
        let (variables, words) = split_line(line);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let mut command = self.slurm.command(&self.user.dir(), &words);
        command.envs(variables);
        Process::spawn(command).finish()
    }

    fn queue_jobs(&self) {
        for (id, (flags, outcome)) in (1..).zip(JOBS) {
            for run in [Self::ours, Self::theirs] {
                run(self, &format!("sbatch {flags}")).success();
                let ask = format!("squeue -h -t all -j {id} -o '%t %r'");
                wait_for(outcome, || {
                    (run(self, &ask).stdout.trim() == outcome).then_some(())
                });
            }
        }
    }

    /// Slurm shows many more keys, and a few values that have no meaning here.
    fn compare_records(&self, line: &str) {
        const OWN: [&str; 7] = [
            "UserId",
            "TRES",
            "Command",
            "SystemComment",
            "RunTime",
            "RealMemory",
            "Arch",
        ];
        let pairs = |finished: Finished| -> HashMap<String, String> {
            let text = masked(&finished.success().stdout);
            let pairs = text.split_whitespace().filter_map(|it| it.split_once('='));
            pairs.map(|(key, to)| (key.into(), to.into())).collect()
        };
        let (mut ours, theirs) = (pairs(self.ours(line)), pairs(self.theirs(line)));
        ours.retain(|key, _| !OWN.contains(&key.as_str()) && !key.ends_with("eFeatures"));
        assert!(ours.len() >= 7, "{line}: {ours:?}");
        for (key, value) in &ours {
            assert_eq!(Some(value), theirs.get(key), "{line}: {key}");
        }
    }
}

/// Hides dates, and times of under a minute, but not their shapes.
fn masked(text: &str) -> String {
    let hide = |text: &str| text.replace(|it: char| it.is_ascii_alphanumeric(), "#");
    let word = |word: &str| {
        let is_date = word.len() == 20 && word.as_bytes()[10] == b'T';
        match is_date || (word.len() == 5 && word.starts_with("0:")) {
            true => hide(word),
            false => word.into(),
        }
    };
    let line = |line: &str| match line.len() == 25 && line.as_bytes()[13] == b':' {
        true => hide(line),
        false => line
            .split_inclusive([' ', '|', '=', '\n'])
            .map(word)
            .collect(),
    };
    text.split_inclusive('\n').map(line).collect()
}

#[test]
fn the_same_commands_print_what_slurms_print() {
    let nodes = [("node1", 2), ("node2", 2), ("node3", 2)];
    let Some(slurm) = Slurm::start(&nodes, THEIR_PARTITIONS) else {
        return;
    };
    let site = Site::on_loopback(OUR_PARTITIONS).with_nodes(3, 2);
    let login = Command::new("id").arg("-un").output().unwrap().stdout;
    let user = site.log_in(&[String::from_utf8(login).unwrap().trim()]);
    let pair = Pair { slurm, user };
    run_line(&site, "nodes drain node3 --reason 'a bad fan'", "").success();
    (pair.theirs("scontrol update nodename=node3 state=drain 'reason=a bad fan'")).success();
    pair.queue_jobs();

    for record in ["job 1", "job=2", "job 5", "partition short", "node node3"] {
        pair.compare_records(&format!("scontrol show {record}"));
    }
    pair.compare_records("scontrol -o show job 2");

    // With no database, Slurm's sacct can read only its log of ended jobs, which has no steps.
    let fields = "jobid,jobname%3,state%-12,exitcode,nodelist,nnodes,ncpus,partition,end";
    let accounting = ["", "-n", "-p", "-P", "-nP --delimiter=="].map(|flags| {
        let line = format!("sacct -j 1 -X {flags} -o {fields}");
        (line.clone(), line + " -c")
    });
    let alike = ALIKE.map(|line| (line.to_owned(), line.to_owned()));
    let mut differences = String::new();
    for (our_line, their_line) in accounting.into_iter().chain(alike) {
        let [ours, theirs] = [pair.ours(&our_line), pair.theirs(&their_line)]
            .map(|it| format!("{}exit {:?}\n", masked(&it.stdout), it.code));
        if ours != theirs {
            differences += &format!("$ {our_line}\n{ours}but Slurm's:\n{theirs}");
        }
    }
    assert!(differences.is_empty(), "{differences}");
}
