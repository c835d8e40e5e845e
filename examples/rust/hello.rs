//! Every rank says where it is.

fn main() -> gangway_sdk::Result<()> {
    let world = gangway_sdk::init()?;
    let node = gangway_sdk::node_name();
    println!(
        "Hello from Rust, rank {} of {} on {node}",
        world.rank(),
        world.size()
    );
    Ok(())
}
