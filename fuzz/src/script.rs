//! A job script's body, as it is checked at submit.

use gangway_script::{Invocation, Remark};

use crate::text;

pub fn seeds() -> Vec<Vec<u8>> {
    let scripts = [
        "#!/bin/bash -e\nmodule load a\nfor n in 1 {2..4} $(seq 2); do\n  srun -n $((n*2)) -l hostname \
         > \"o.${n:-0}\" 2>&1\ndone\n",
        "a=(x 'y z'); b=`echo ${a[1]%z}`\nif [[ $b == y* && -f c ]]; then cat <<EOF | wc -l\n$b\nEOF\n\
         else printf '%03d\\n' ${#a[@]}; fi\n",
        "case $1 in a|b) (cd d && exit 2);; *) export V=$'\\t'${V//a/b};; esac\n\
         while ((i++ < 3)); do read -r l < f; time mpirun -np 2 xhpl; done\n",
    ];
    scripts.map(Vec::from).into()
}

/// Its directory does not exist, so the result does not depend on this machine's files.
fn survey(file: &[u8]) -> Result<Vec<Remark>, Remark> {
    let script = Invocation {
        name: "job.sh".into(),
        text: String::from_utf8_lossy(file).into(),
        dir: "/nonexistent/job".into(),
        ..Invocation::default()
    };
    let survey = gangway_script::check(&script)?;
    assert!(survey.files.is_empty() && survey.dirs.is_empty());
    Ok(survey.warnings)
}

pub fn check(file: &[u8]) -> bool {
    let found = survey(file);
    if let Some(windows) = text::as_on_windows(file) {
        assert_eq!(survey(&windows), found);
    }
    let remarks = match &found {
        Ok(warnings) => warnings,
        Err(refusal) => std::slice::from_ref(refusal),
    };
    for remark in remarks {
        assert!(remark.line <= text::lines_in(file), "{remark}");
        assert!(!remark.message.contains(char::is_control));
    }
    found.is_ok()
}
