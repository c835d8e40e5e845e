//! Jobs inside an allocation of Debian's Slurm.

use crate::harness::{Slurm, Workspace};

#[test]
fn an_allocation_holds_both_nodes() {
    let partition = "PartitionName=all Nodes=ALL Default=YES";
    let Some(slurm) = Slurm::start(&[("n1", 2), ("n2", 2)], partition) else {
        return;
    };
    let workspace = Workspace::new();
    let words = ["salloc", "-N2", "srun", "printenv", "SLURMD_NODENAME"];
    let ran = slurm.run(&workspace.dir(), &words).success();
    assert_eq!(ran.sorted_lines(), ["n1", "n2"]);
}
