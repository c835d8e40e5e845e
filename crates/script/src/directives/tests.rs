use super::*;

fn settings_of(text: &str, chosen: Option<Dialect>) -> Result<(String, Vec<String>), String> {
    let (reading, _) = read("job.sh", text, chosen, false).map_err(|it| it.to_string())?;
    let merged = Settings::merge(reading.settings).map_err(|it| it.to_string())?;
    let words: Vec<_> = merged.iter().map(Setting::to_string).collect();
    let warnings = reading.warnings.iter().map(Notice::to_string);
    Ok((words.join(" "), warnings.collect()))
}

#[track_caller]
fn words(text: &str) -> String {
    let (words, warnings) = settings_of(text, None).unwrap();
    assert_eq!(warnings, [""; 0], "{text}");
    words
}

fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

#[test]
fn every_spelling_gives_the_same_settings() {
    for text in [
        "#!/bin/sh\n#SBATCH --nodes=2\n#SBATCH --ntasks-per-node=3\n#SBATCH --job-name='a b'",
        "#SBATCH -N2 --tasks-per-node 3 -J \"a b\"  # it's a comment\n",
        "\u{feff}#SBATCH -N 2\r\n\r\n# why\r\n#SBATCH\t--tasks=3#c\r\n#SBATCH --job=a\\ b\r\n",
        "#SBATCH -N 9\n#SBATCH--nodes\u{a0}2 --ntasks-per-n=3 '-Ja b'\n##SBATCH -N 7\n#SBATCH\n",
        "#PBS -l nodes=2:ppn=3\n#PBS -N 'a b'\n#PBS_O_WORKDIR is where we start",
    ] {
        let expected = "--job-name=a b --nodes=2 --ntasks-per-node=3";
        assert_eq!(words(text), expected, "{text}");
    }
}

#[test]
fn pbs_units_and_names_become_slurms() {
    for (options, expected) in [
        ("-l walltime=90", "--time=90s"),
        (
            "-l walltime=1:02:03:04, pmem=2gb",
            "--mem-per-cpu=2097152K --time=1-02:03:04",
        ),
        ("-l mem=2048", "--pbs-job-mem=2K"),
        (
            "-l select=1:ncpus=8:mpiprocs=2+2:mpiprocs=2:ncpus=8",
            "--cpus-per-task=4 --nodes=3 --ntasks-per-node=2 --pbs-chunks --pbs-threads=4",
        ),
        (
            "-l nodes=2:ib:gpus=1",
            "--constraint=ib --gpus-per-node=1 --nodes=2",
        ),
        ("-l place=scatter:excl", "--exclusive --pbs-place=scatter"),
        (
            "-W depend=afterok:3.head.example:4[2],afteranyarray:5[].head,block=true",
            "--dependency=afterok:3:4_2,afterany:5 --wait",
        ),
        (
            "-o head:a%/$PBS_JOBID.^array_index^",
            "--pbs-output=a%%/%j.%a",
        ),
        (
            "-m abe -q long@head -rn",
            "--mail-type=FAIL,BEGIN,END --no-requeue --partition=long",
        ),
        (
            "-V -v A=1, B -S /bin/bash",
            "--pbs-export=ALL --pbs-export=A=1,B",
        ),
    ] {
        assert_eq!(words(&format!("#PBS {options}")), expected);
    }
}

#[test]
fn mistakes_are_refused_with_their_line_and_cause() {
    for (line, cause) in [
        (
            "#SBATCH --ntask-per-node=2",
            "did you mean --ntasks-per-node?",
        ),
        ("#SBATCH --Time=5", "did you mean --time?"),
        ("#SBATCH --job_name=a", "did you mean --job-name?"),
        (
            "#SBATCH --node=2",
            "ambiguous: --nodefile, --nodelist, --nodes",
        ),
        ("#SBATCH --time = 5", "remove the spaces around the ="),
        ("#SBATCH --time= 5", "remove the space after the ="),
        ("#SBATCH -error=log", "needs two dashes"),
        ("#SBATCH \u{2013}N 2", "typographic dash"),
        ("#SBATCH -J \u{201c}a\u{201d}", "typographic quote"),
        ("#SBATCH -J my job", "`job` is not an option"),
        ("#SBATCH -J 'a", "a quote is not closed"),
        ("#SBATCH -J --hold", "--job-name needs a value"),
        ("#SBATCH --hold=yes", "--hold takes no value"),
        ("#SBATCH --begin=16:00", "cannot wait for a time"),
        ("#SBATCH --input=data", "#GANGWAY --input"),
        ("#SBATCH hetjob", "heterogeneous"),
        ("#SBATCH --mem=1G --mem-per-cpu=1G", "contradicts --mem=1G"),
        ("#PBS -l waltime=5", "did you mean walltime?"),
        ("#PBS -l select=1:ncpu=4", "did you mean ncpus?"),
        ("#PBS -l select=1:ncpus=1+1:ncpus=2", "make the parts alike"),
        ("#PBS -l nodes=n1+n2", "cannot name its nodes"),
        ("#PBS -l mem=1.5gb", "expected a whole number"),
        ("#PBS -S /bin/csh", "sh or bash"),
        ("#PBS -Y", "unrecognized option -Y"),
    ] {
        let error = settings_of(&format!("#!/bin/sh\n{line}\n"), None).unwrap_err();
        assert!(
            error.starts_with("job.sh:2: ") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn what_is_passed_over_gets_a_warning() {
    for (lines, cause) in [
        ("\n#SBATCH --hint=nomultithread", "ignoring --hint"),
        ("\n#SBATCH -q debug", "ignoring --qos"),
        ("\n#PBS -l vmem=1gb", "ignoring the resource vmem"),
        ("set -e\n#SBATCH -n 2", "move it above line 1"),
        ("\n  #SBATCH -n 2", "indented"),
        ("\n# PBS -N a", "a space between # and PBS"),
        ("\n#SBTACH -n 2", "did you mean #SBATCH?"),
        ("\n#sbatch -n 2", "did you mean #SBATCH?"),
        ("# sbatch -n 2 job.sh\n#BSUB -n 2\n#BSUB -q a", "LSF"),
    ] {
        let (words, warnings) = settings_of(lines, None).unwrap();
        assert_eq!((words.as_str(), warnings.len()), ("", 1), "{lines}");
        assert!(warnings[0].starts_with("job.sh:2: ") && warnings[0].contains(cause));
    }
}

#[test]
fn a_script_for_both_schedulers_is_read_in_the_dialect_of_the_command() {
    let text = "#SBATCH -J slurm\n#PBS -N pbs -h\n";
    let of = |text, dialect| settings_of(text, dialect).unwrap().0;
    assert_eq!(of(text, None), "--hold --job-name=slurm");
    assert_eq!(of(text, Some(Dialect::Pbs)), "--hold --job-name=pbs");
    assert_eq!(of("#SBATCH --ignore-pbs\n#PBS -Y", None), "--ignore-pbs");
}

#[test]
fn the_command_line_outranks_variables_and_those_outrank_directives() {
    let text = "#SBATCH -J line -t 1 -p line --mem=1G --no-requeue";
    let (mut reading, _) = read("job.sh", text, None, false).unwrap();
    let set = [("SBATCH_JOB_NAME", "variable"), ("SBATCH_TIMELIMIT", "2")];
    let value_of = |name: &str| Some(set.iter().find(|it| it.0 == name)?.1.into());
    reading.extend(slurm::variables(value_of).unwrap());
    let line = split("-Ht3 --mem-per-cpu 2G --requeue job.sh -n 5");
    let (given, operands) = slurm::command_line(&line).unwrap();
    reading.extend(given);
    let merged = Settings::merge(reading.settings).unwrap();
    assert_eq!(
        merged.iter().map(Setting::to_string).collect::<Vec<_>>(),
        split("--hold --job-name=variable --mem-per-cpu=2G --partition=line --requeue --time=3")
    );
    assert_eq!(operands, ["job.sh", "-n", "5"]);
}

#[test]
fn qsub_takes_options_on_either_side_of_the_script_or_a_command() {
    let (reading, script) = pbs::command_line(&split("-h job.pbs -N a")).unwrap();
    assert_eq!(
        (reading.settings.len(), script),
        (2, Some("job.pbs".into()))
    );
    let (reading, script) = pbs::command_line(&split("-- ./prog 'a b' -h")).unwrap();
    assert_eq!(
        (reading.settings[0].text(), script),
        ("./prog 'a b' -h", None)
    );
    assert!(pbs::command_line(&split("job.pbs extra")).is_err());
}
