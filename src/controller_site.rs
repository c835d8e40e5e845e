//! A lasting controller's directory, keys and address, for `controller` and `up`.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};

use anyhow::Context;
use gangway_client::Client;
use gangway_dashboard::Metrics;
use gangway_scheduler::controller::{Scope, Settings};
use gangway_scheduler::policy;
use gangway_wire::cluster::{Credentials, write_secret};
use gangway_wire::link::Patience;

use crate::config::{Config, MetricsAddress, NodeSection};
use crate::daemon::ClaimedDir;
use crate::keys::lasting_identity;
use crate::local_cluster::{ControllerPlan, LocalCluster};
use crate::node_plan::NodePlan;
use crate::signals::Interrupts;
use crate::values::{HostAndPort, Listen};
use crate::{cluster, machine, terminal};

const PORT_FILE: &str = "port";

#[derive(clap::Args)]
pub struct ControllerFlags {
    /// Where the cluster keeps its keys, jobs and logs; made if missing
    #[arg(long)]
    dir: PathBuf,
    /// The UDP address to listen on [default: loopback, on the same port as last time if free]
    #[arg(long, value_name = "ADDR")]
    listen: Option<Listen>,
    /// The address that others dial, if it is not the one listened on
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<HostAndPort>,
    /// Serve Prometheus metrics on this TCP port of loopback, or on this IP:PORT
    #[arg(long, value_name = "ADDR")]
    metrics: Option<MetricsAddress>,
    /// The configuration, which flags override [default: DIR/gangway.toml, if it exists]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub struct ControllerSite {
    dir: ClaimedDir,
    listen: SocketAddr,
    /// As the operator gave it.
    advertise: Option<String>,
    metrics: Option<Metrics>,
    settings: Settings,
    scheduling: policy::Settings,
    interrupts: Interrupts,
}

impl ControllerSite {
    /// Also gives what the configuration says about nodes.
    pub fn claim(flags: ControllerFlags) -> anyhow::Result<(Self, NodeSection)> {
        let interrupts = Interrupts::catch()?;
        let Config {
            controller,
            node,
            scheduling,
            ..
        } = Config::load(flags.config.as_deref(), &flags.dir)?;
        let dir = ClaimedDir::claim(&flags.dir)?;
        let bind = |MetricsAddress(address)| {
            Metrics::bind(address).with_context(|| format!("cannot serve metrics on {address}"))
        };
        let metrics = flags.metrics.or(controller.metrics).map(bind).transpose()?;
        let wanted = flags.listen.or(controller.listen);
        let wanted = wanted.map_or((Ipv4Addr::LOCALHOST, 0).into(), |listen| listen.0);
        let last_port = last_port(&dir.path);
        let listen = on_same_port(wanted, last_port)?;
        if Some(listen.port()) != last_port {
            // Scripts wait for this file, and must not find one that leads nowhere.
            let _ = fs::remove_file(dir.path.join(cluster::ADMIN_FILE));
        }
        let settings = controller.settings();
        let advertise = flags
            .advertise
            .or(controller.advertise)
            .map(|address| address.0);
        Ok((
            Self {
                dir,
                listen,
                advertise,
                metrics,
                settings,
                scheduling,
                interrupts,
            },
            node,
        ))
    }

    pub fn dir(&self) -> &Path {
        &self.dir.path
    }

    /// Where others find a controller that listens on every interface.
    pub fn outward_address(&self) -> Option<String> {
        let by_name = || format!("{}:{}", machine::host_name(), self.listen.port());
        (self.listen.ip().is_unspecified()).then(|| self.advertise.clone().unwrap_or_else(by_name))
    }

    /// Serves until it is interrupted. `contents` describes the `nodes` to the operator.
    pub async fn serve(mut self, nodes: Vec<NodePlan>, contents: &str) -> anyhow::Result<()> {
        let metrics = self.metrics.take();
        let dir = self.dir();
        let advertise = self.advertise.clone().or(self.outward_address());
        let plan = ControllerPlan {
            listen: self.listen,
            advertise: advertise.clone(),
            identity: lasting_identity(&dir.join("controller.key"))?,
            admin: lasting_identity(&dir.join("admin.key"))?,
            scope: Scope::Cluster { dir: dir.into() },
            settings: self.settings.clone(),
            scheduling: self.scheduling.clone(),
        };
        let LocalCluster { controller, admin } = LocalCluster::start(plan, nodes).await?;
        if let Some(metrics) = metrics {
            terminal::say(format_args!("metrics are at {}", metrics.url()));
            tokio::spawn(metrics.serve(Client::connect(&admin, Patience::Network).await?));
        }
        let (address, admin_file) = (controller.address(), dir.join(cluster::ADMIN_FILE));
        if Some(address.port()) != last_port(dir) {
            write_secret(&dir.join(PORT_FILE), &address.port().to_string())
                .with_context(|| format!("cannot write in {}", dir.display()))?;
        }
        let admin = Credentials {
            address: self.advertise.clone().unwrap_or(admin.address),
            ..admin
        };
        // A full disk must not keep a controller down when it has nothing new to write.
        let essence = |file: &Credentials| {
            (
                file.address.clone(),
                file.controller,
                file.identity.fingerprint(),
            )
        };
        if !Credentials::load(&admin_file).is_ok_and(|saved| essence(&saved) == essence(&admin)) {
            (admin.save(&admin_file))
                .with_context(|| format!("cannot write {}", admin_file.display()))?;
        }

        let reach = match (advertise, &self.advertise) {
            (Some(named), None) => format!(
                "\nTokens carry this machine's host name, as {named}; if others know it by another, use --advertise."
            ),
            (None, _) if address.ip().is_loopback() => {
                "\nOnly this machine can reach it; for others, use --listen 0.0.0.0:PORT.".into()
            }
            _ => String::new(),
        };
        terminal::say(format_args!(
            "up at {address}{contents}. To use it, in another shell:\n  {}\n\
             To let others in:\n  gangway invite node\n  gangway invite user NAME{reach}",
            cluster::export_line(&admin_file),
        ));

        self.interrupts.next().await;
        tokio::select! {
            () = controller.shut_down() => {}
            () = self.interrupts.next() => {}
        }
        Ok(())
    }
}

fn last_port(dir: &Path) -> Option<u16> {
    fs::read_to_string(dir.join(PORT_FILE))
        .ok()?
        .trim()
        .parse()
        .ok()
}

/// Fills in a port of 0. Keeping the last one keeps tokens and cluster files valid.
fn on_same_port(wanted: SocketAddr, last: Option<u16>) -> anyhow::Result<SocketAddr> {
    if wanted.port() != 0 {
        return Ok(wanted);
    }
    if let Some(port) = last {
        match UdpSocket::bind((wanted.ip(), port)) {
            Ok(_) => return Ok((wanted.ip(), port).into()),
            Err(error) => terminal::say(format_args!(
                "cannot keep port {port}: {error}. Those who joined before will not find the new one; \
                 to be found, free that port and start again with --listen {}",
                SocketAddr::from((wanted.ip(), port))
            )),
        }
    }
    if !wanted.ip().is_unspecified() {
        return Ok(wanted);
    }
    // The port goes with the host's name into tokens, so it must be known before the start.
    let probe = UdpSocket::bind(wanted).and_then(|socket| socket.local_addr());
    probe.with_context(|| format!("cannot listen on {wanted}"))
}
