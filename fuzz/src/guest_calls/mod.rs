//! A gang of one to five ranks that makes any calls with any arguments, through the real host code.
//!
//! | Module | Holds |
//! |---|---|
//! | `script` | the input, as calls and changes to their arguments |
//! | `functions`, `module` | all that can be called, and the one module that calls it |
//! | `rank`, `arguments` | makes a script's calls, with arguments that mostly make sense |
//! | `turns` | runs one rank at a time, and notices a deadlock |
//! | `site` | the gang's files, and those that it must not change |
//! | `seeds`, `mutation` | a script for each function, and ways to change one |

mod arguments;
mod functions;
mod module;
mod mutation;
mod rank;
mod script;
mod seeds;
mod site;
#[cfg(test)]
mod tests;
mod turns;

use std::sync::{Arc, LazyLock};

use gangway_host::fuzzing::{self, Directories, Puppet};
use gangway_mpi::{Fabric, FabricConfig};

pub use self::mutation::mutate;
use self::rank::Rank;
use self::script::Script;
pub use self::seeds::seeds;
use self::site::Site;
use self::turns::Turns;

static PUPPET: LazyLock<Puppet> =
    LazyLock::new(|| Puppet::new(&module::build()).expect("the module links"));

/// A script is accepted if its last call succeeds on some rank.
pub fn check(input: &[u8]) -> bool {
    run(input).contains(&Some(0))
}

/// What each rank's last call returned, unless the rank ended early.
fn run(input: &[u8]) -> Vec<Option<i32>> {
    let script = Arc::new(Script::decode(input));
    let fabric = Fabric::new(FabricConfig {
        placement: vec![0; script.ranks],
        node: 0,
        crowded: false,
        reproducible: script.reproducible,
        network: None,
    });
    let (fabric, site) = (fabric.expect("one node needs no network"), Site::new());
    let dirs = Directories::mount(&fabric, &site.work(), &site.data()).expect("they exist");
    let turns = Arc::new(Turns::new(script.ranks));
    let run_rank = |number: usize| {
        let (turn, port) = (turns.join(number), fabric.port(number as u32));
        let rank = Rank::new(number, script.clone(), turns.clone());
        let last_result = rank.last_result.clone();
        let (returned, remains) = PUPPET.run(port.clone(), &dirs, Box::new(rank));
        drop(turn);
        port.drop_tasks();
        // SAFETY: a turn is dropped only once every rank has ended, and no driver is asked again.
        unsafe { remains.release() };
        last_result.get().filter(|_| returned)
    };
    let results = std::thread::scope(|scope| {
        let spawn = |number| {
            let thread = std::thread::Builder::new().stack_size(fuzzing::STACK);
            (thread.spawn_scoped(scope, move || run_rank(number))).expect("a thread starts")
        };
        let ranks: Vec<_> = (0..script.ranks).map(spawn).collect();
        let results = ranks.into_iter().map(|rank| rank.join().expect("no panic"));
        results.collect()
    });
    site.assert_nothing_escaped();
    results
}
