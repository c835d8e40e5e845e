// An array's task. Prints its place, writes its index to each file named, and fails if told to.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    const char *index = getenv("SLURM_ARRAY_TASK_ID"), *failing = getenv("FAILING");
    printf("%s_%s of %s, from %s to %s by %s\n", getenv("SLURM_ARRAY_JOB_ID"), index,
           getenv("SLURM_ARRAY_TASK_COUNT"), getenv("SLURM_ARRAY_TASK_MIN"),
           getenv("SLURM_ARRAY_TASK_MAX"), getenv("SLURM_ARRAY_TASK_STEP"));
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i] + strlen("write:"), "w");
        if (!file || fputs(index, file) < 0 || fclose(file)) return 9;
    }
    return failing && !strcmp(failing, index) ? 7 : 0;
}
