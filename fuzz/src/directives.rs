//! A job script's `#SBATCH` and `#PBS` lines.

use gangway_script::directives::{self, Notice, Origin, Setting, Settings};

use crate::text;

pub fn seeds() -> Vec<Vec<u8>> {
    let scripts = [
        "#!/bin/bash\n#SBATCH -N2 --tasks-per-node 4 # why\n#SBATCH -J 'a b' --nice --mem=1G\n\
         \x20#SBATCH -n 1\n#GANGWAY --input data\nsrun ./a\n#SBATCH --hint=x\n",
        "#PBS -l select=2:ncpus=8:mpiprocs=2:mem=4gb,walltime=1:00:00,place=scatter:excl\n\
         #PBS -W depend=afterok:3[1].head,block=true -m abe -o head:$PBS_JOBID.out -V\n",
        "#PBS -l nodes=1:ppn=2:ib+2:ppn=2:ib, pmem=100\n#SBATCH -HWt5\n",
    ];
    scripts.map(Vec::from).into()
}

fn read(file: &[u8]) -> Result<(Vec<Setting>, Vec<Notice>), Notice> {
    let (reading, _) = directives::read("job.sh", &String::from_utf8_lossy(file), None, false)?;
    let settings = Settings::merge(reading.settings)?;
    Ok((settings.iter().cloned().collect(), reading.warnings))
}

pub fn check(file: &[u8]) -> bool {
    let found = read(file);
    if let Some(windows) = text::as_on_windows(file) {
        assert_eq!(read(&windows), found);
    }
    let notices = match &found {
        Ok((_, warnings)) => warnings,
        Err(refusal) => std::slice::from_ref(refusal),
    };
    let lines = 1..=text::lines_in(file);
    for notice in notices {
        assert!(matches!(notice.origin, Origin::Line { line, .. } if lines.contains(&line)));
    }
    found.is_ok()
}
