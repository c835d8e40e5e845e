//! `gangway up`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use gangway_scheduler::controller::Scope;
use gangway_wire::cluster::{Credentials, write_secret};
use gangway_wire::identity::Identity;
use gangway_wire::units::Size;

use crate::local_cluster::{self, Blueprint, LocalCluster, MAX_NODES};
use crate::node_flags::NodeFlags;
use crate::signals::Interrupts;
use crate::{cluster, directories, machine, terminal};

const PORT_FILE: &str = "port";

#[derive(clap::Args)]
pub struct Args {
    /// Where the cluster keeps its keys, jobs and logs; made if missing
    #[arg(long)]
    dir: PathBuf,
    /// How many nodes to start
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = 1..=i64::from(MAX_NODES))]
    nodes: i64,
    /// The CPUs that each node offers [default: this machine's]
    #[arg(long, value_name = "C", value_parser = clap::value_parser!(u32).range(1..=4096))]
    cpus: Option<u32>,
    /// The memory that each node offers [default: an equal share of this machine's]
    #[arg(long, value_name = "SIZE")]
    mem: Option<Size>,
    #[command(flatten)]
    node: NodeFlags,
    /// The UDP address to listen on [default: loopback, on the same port as last time if free]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// The address that clients dial, if it is not the one listened on
    #[arg(long, value_name = "ADDR")]
    advertise: Option<SocketAddr>,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    let mut interrupts = Interrupts::catch()?;
    let (dir, _lock) =
        claim(&args.dir).with_context(|| format!("cannot use {}", args.dir.display()))?;
    let admin_file = dir.join(cluster::ADMIN_FILE);
    let listen = args.listen.unwrap_or_else(|| default_address(&dir));
    // Scripts take this file to mean that the cluster is ready.
    let _ = fs::remove_file(&admin_file);
    directories::note_keys_in(&dir);

    let (nodes, cpus) = (args.nodes as u32, args.cpus.unwrap_or_else(machine::cores));
    let memory = match args.mem {
        Some(memory) => memory,
        None => machine::share(machine::memory()?.limit, nodes.into()),
    };
    let cluster = LocalCluster::start(Blueprint {
        listen,
        controller: lasting_identity(&dir.join("controller.key"))?,
        admin: lasting_identity(&dir.join("admin.key"))?,
        scope: Scope::Cluster { dir: dir.clone() },
        dir: dir.clone(),
        nodes: local_cluster::deal(&args.node.devices().await, nodes),
        cpus,
        memory,
        kernels: args.node.allow_native,
        most_threads: (nodes * cpus).into(),
    })
    .await?;
    fs::write(
        dir.join(PORT_FILE),
        cluster.admin.address.port().to_string(),
    )?;
    let address = args.advertise.unwrap_or(cluster.admin.address);
    let admin = Credentials {
        address,
        ..cluster.admin.clone()
    };
    admin
        .save(&admin_file)
        .with_context(|| format!("cannot write {}", admin_file.display()))?;
    terminal::say(format_args!(
        "up at {address} with {nodes} node(s) of {cpus} CPU(s). To use it, in another shell:\n  \
         export {}={}",
        cluster::VARIABLE,
        shell_word(&admin_file.to_string_lossy()),
    ));

    interrupts.next().await;
    tokio::select! {
        () = cluster.controller.shut_down() => {}
        () = interrupts.next() => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Makes the directory, and holds it against a second controller for as long as the file is open.
fn claim(dir: &Path) -> anyhow::Result<(PathBuf, File)> {
    fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)?;
    let lock = File::create(dir.join("lock"))?;
    match lock.try_lock() {
        Ok(()) => Ok((dir.canonicalize()?, lock)),
        Err(TryLockError::WouldBlock) => {
            bail!("another `gangway up` is using it; stop that one, or choose another --dir")
        }
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}

/// Keeping the port keeps copies of the admin's file valid.
fn default_address(dir: &Path) -> SocketAddr {
    let last = fs::read_to_string(dir.join(PORT_FILE)).unwrap_or_default();
    let port = last.trim().parse().unwrap_or(0);
    let address = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    address(if UdpSocket::bind(address(port)).is_ok() {
        port
    } else {
        0
    })
}

fn lasting_identity(path: &Path) -> anyhow::Result<Identity> {
    let load_or_make = || match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let identity = Identity::generate()?;
            write_secret(path, &identity.to_pem())?;
            anyhow::Ok(identity)
        }
        pem => Ok(Identity::from_pem(&pem?)?),
    };
    load_or_make().with_context(|| format!("cannot use the key {}", path.display()))
}

fn shell_word(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.into(), Into::into)
}
