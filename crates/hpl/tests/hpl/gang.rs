//! Runs a closure as each rank of a gang on one node.

use gangway_mpi::{Comm, Fabric, FabricConfig};

/// Each rank's result. A rank's panic ends the tests, since the others would wait for ever.
pub fn run<T: Send>(ranks: u32, body: impl Fn(Comm) -> T + Sync) -> Vec<T> {
    let config = FabricConfig {
        placement: vec![0; ranks as usize],
        node: 0,
        crowded: true,
        reproducible: false,
        network: None,
    };
    let fabric = Fabric::new(config).unwrap();
    let rank = |rank| {
        let body = std::panic::AssertUnwindSafe(|| body(fabric.port(rank).world()));
        std::panic::catch_unwind(body).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map_or("", String::as_str);
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                format!("rank {rank} panicked: {text}\n").as_bytes(),
            );
            std::process::exit(101)
        })
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..ranks)
            .map(|index| scope.spawn(move || rank(index)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}
