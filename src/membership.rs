//! How a node becomes a member, and finds that it still is one when it starts again.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use gangway_client::ClientError;
use gangway_wire::cluster::{Credentials, write_secret};
use gangway_wire::link::LinkError;
use gangway_wire::member::{Member, Secret, Token};

use crate::cluster::MEMBER_FILE;
use crate::keys::{self, Applicant};

/// Holds the hash of the last token used, so that a revoked node does not let itself back in.
const TOKEN_FILE: &str = "joined-with";
const REDIAL_PAUSE: Duration = Duration::from_secs(1);

/// The key of the node that lives in `dir`, and the name under which its cluster knows it.
pub async fn establish(
    dir: &Path,
    token: Option<Token>,
    name: &str,
) -> anyhow::Result<(Credentials, String)> {
    let (file, token_file) = (dir.join(MEMBER_FILE), dir.join(TOKEN_FILE));
    let saved = file
        .exists()
        .then(|| Credentials::load(&file))
        .transpose()?;
    let used = saved
        .as_ref()
        .and_then(|_| fs::read_to_string(&token_file).ok());
    let token = token.filter(|token| Some(token.secret.digest()) != used);
    let (credentials, member) = match (saved, &token) {
        (None, None) => bail!(
            "{} has joined no cluster yet; add --join with a token from `gangway invite node`",
            dir.display()
        ),
        (None, Some(token)) => enrol(dir, token, name).await?,
        (Some(saved), None) => {
            let member = holder_of(&saved).await?.context(
                "this node's key was revoked, or is unknown to the cluster; \
                 to join again, give --join a new token from `gangway invite node`",
            )?;
            (saved, member)
        }
        (Some(saved), Some(token)) => {
            ensure!(
                saved.controller == token.controller,
                "the token is from another cluster than the one that {} has joined; choose another --dir",
                dir.display()
            );
            // The controller may have moved.
            let moved = Credentials {
                address: token.address.clone(),
                ..saved
            };
            match holder_of(&moved).await? {
                Some(member) => {
                    moved
                        .save(&file)
                        .with_context(|| format!("cannot write {}", file.display()))?;
                    (moved, member)
                }
                None => enrol(dir, token, name).await?,
            }
        }
    };
    if let Some(token) = token {
        write_secret(&token_file, &token.secret.digest())
            .with_context(|| format!("cannot write {}", token_file.display()))?;
    }
    Ok((credentials, member.name))
}

async fn enrol(dir: &Path, token: &Token, name: &str) -> anyhow::Result<(Credentials, Member)> {
    let applicant = Applicant::new(token, dir)?;
    let member = patiently(
        async || applicant.enrol(Some(name.into())).await,
        is_passing,
    )
    .await?;
    Ok((applicant.settle(&dir.join(MEMBER_FILE))?, member))
}

/// A secret that was never issued enrols nobody, but a member is told who they are.
async fn holder_of(credentials: &Credentials) -> anyhow::Result<Option<Member>> {
    let secret = Secret::generate()?;
    match patiently(
        async || keys::present(credentials, secret, None).await,
        is_passing,
    )
    .await
    {
        Err(error) if keys::is_refusal(&error) => Ok(None),
        answer => answer.map(Some),
    }
}

fn is_passing(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(ClientError::Unreachable { cause, .. }) => !matches!(
            cause,
            LinkError::Version { .. } | LinkError::WrongKey | LinkError::Tls(_)
        ),
        other => matches!(other, Some(ClientError::Lost(_))),
    }
}

/// Tries for as long as the error is one that may pass, and logs each new cause once.
pub async fn patiently<T, E: ToString>(
    attempt: impl AsyncFn() -> Result<T, E>,
    is_passing: impl Fn(&E) -> bool,
) -> Result<T, E> {
    let mut logged = String::new();
    loop {
        match attempt().await {
            Err(error) if is_passing(&error) => {
                let cause = error.to_string();
                if cause != logged {
                    tracing::warn!("waiting for the controller: {cause}");
                    logged = cause;
                }
            }
            outcome => return outcome,
        }
        tokio::time::sleep(REDIAL_PAUSE).await;
    }
}
