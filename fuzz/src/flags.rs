//! A command line, with a word on each line. Nothing that it asks for is run.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use clap::{CommandFactory, FromArgMatches};
use gangway::Cli;
use gangway::fuzzing::{JobName, ResourceFlags, Venue};
use gangway_wire::gpu::DeviceId;
use gangway_wire::job::JobId;
use gangway_wire::native::Kernels;
use gangway_wire::pattern::{Subject, expand};
use gangway_wire::units::{Size, Walltime};
use gangway_wire::wishes::{Array, Constraint, Dependency, MAX_TASKS};

use crate::cluster::Cluster;
use crate::text::round_trip;

/// Longer arrays are checked by their first indices.
const MOST_INDICES: usize = 200;

thread_local! {
    /// Building it takes longer than using it.
    static PARSER: RefCell<clap::Command> = RefCell::new(Cli::command());
}

pub fn seeds() -> Vec<Vec<u8>> {
    let lines = [
        "run -n 4 -N 2 -c 2 -t 1-02:03:04 --mem 4G --export A=b,ALL a.wasm x",
        "run --ntasks-per-node=3 --mem-per-cpu=512MiB --time=UNLIMITED --exclusive a.wasm",
        "submit -a 1-1000:2,2000%50 -d afterok:3:4_1,5 -o %x-%3j.%A_%a%%%u -J ../n a.wasm",
        "submit -C avx2&(a|b),c --gres gpu:h100:1 --nice -5 -p all -t 90s a.wasm",
        "submit -n 4294967295 -c 4294967295 --mem-per-cpu 16777215T -t 3650d a.wasm",
        "hpl --size 1000 --device cuda:0,opencl:1 --blas faer -t 5",
        "book repair --start 2030-01-31T08:00+01:00 --for 2h --nodes a,b",
        "extend 5_3 +1:30",
        "history --since 2d --last 5",
        "node --dir d --name n --cpus 4 --allow-native hpl,blas",
        "up --dir d --listen 127.0.0.1:7420 --advertise head.example:7420",
    ];
    lines.map(|line| line.replace(' ', "\n").into()).into()
}

pub fn check(input: &[u8]) -> bool {
    let words: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    let texts = words.iter().filter_map(|word| str::from_utf8(word).ok());
    let mut previous = "";
    for text in texts {
        check_value(text);
        check_pattern(text, previous);
        previous = text;
    }
    let line = [&b"gangway"[..]].into_iter().chain(words);
    let parse =
        |parser: &mut clap::Command| parser.try_get_matches_from_mut(line.map(OsStr::from_bytes));
    let Ok(matches) = PARSER.with_borrow_mut(parse) else {
        return false;
    };
    Cli::from_arg_matches(&matches).expect("what was matched can be read");
    if let Some(("run" | "submit" | "hpl", matches)) = matches.subcommand() {
        let flags = ResourceFlags::from_arg_matches(matches).expect("these make jobs");
        let resources = flags.resources(Venue::Cluster);
        if let (Ok(()), Ok(wishes)) = (resources.validate(), flags.wishes(Venue::Cluster)) {
            Cluster::default().check_job(resources, &wishes);
        }
    }
    true
}

fn check_value(text: &str) {
    round_trip::<JobName>(text);
    round_trip::<DeviceId>(text);
    round_trip::<Kernels>(text);
    if let Some(Walltime::Limited(limit)) = round_trip(text) {
        assert!(!limit.is_zero() && limit <= Walltime::LONGEST);
    }
    if let Ok(Size(bytes)) = text.parse() {
        assert_eq!(format!("{}k", bytes >> 10).parse(), Ok(Size(bytes)));
    }
    if let Some(constraint) = round_trip::<Constraint>(text) {
        let names = text.split(|c: char| c.is_whitespace() || "&,|()".contains(c));
        let names: Vec<_> = names.map(str::to_uppercase).collect();
        assert!(constraint.is_met_by(&names) && !constraint.is_met_by(&[]));
    }
    if let Ok(list) = Dependency::parse_list(text) {
        let shown: Vec<_> = list.iter().map(Dependency::to_string).collect();
        assert_eq!(Dependency::parse_list(&shown.join(",")), Ok(list));
    }
    if let Ok(array) = text.parse() {
        check_array(&array);
    }
}

fn check_array(array: &Array) {
    let first = |array: &Array| array.indices().take(MOST_INDICES).collect::<Vec<_>>();
    let (indices, count) = (first(array), array.count());
    assert!((1..=MAX_TASKS).contains(&count.into()));
    assert_eq!(indices.len(), MOST_INDICES.min(count as usize));
    assert!(indices.is_sorted_by(|a, b| a < b));

    let reread: Array = array.to_string().parse().expect("it is stored as text");
    assert_eq!((first(&reread), reread.count()), (first(array), count));
    assert_eq!(reread.throttle, array.throttle);

    let taken = indices.len() / 2;
    let rest = array.after(taken as u32).expect("half are left");
    assert!(first(&rest).starts_with(&indices[taken..]));
    assert_eq!(array.after(count - 1).map(|last| last.count()), Some(1));
    assert_eq!(array.after(count), None);
}

/// Whatever a job is called, its name does not change the directory of its output.
fn check_pattern(pattern: &str, name: &str) {
    let subject = Subject {
        job: JobId(u64::MAX),
        name,
        owner: "ada",
        task: None,
    };
    let path = expand(pattern, subject);
    let depth = |path: &str| path.split('/').count();
    let climbs = |path: &str| path.split('/').filter(|&part| part == "..").count();
    assert_eq!(
        (depth(&path), climbs(&path)),
        (depth(pattern), climbs(pattern))
    );
    assert_eq!(expand(&pattern.replace('%', "%%"), subject), pattern);
}
