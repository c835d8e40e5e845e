//! Keys that are made where they stay, and the tokens that make them a member's.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use gangway_client::{Client, ClientError};
use gangway_wire::cluster::{Credentials, write_secret};
use gangway_wire::identity::Identity;
use gangway_wire::link::Patience;
use gangway_wire::member::{Member, Secret, Token};
use gangway_wire::protocol::{Reply, Request};

/// Far longer than any token.
const MAX_TOKEN_BYTES: u64 = 4096;

/// Random text from which keys can be made.
pub fn new_secret() -> io::Result<String> {
    Ok(Secret::generate()?.digest())
}

/// The key in `path`, which is made the first time.
pub fn lasting_identity(path: &Path) -> anyhow::Result<Identity> {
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

/// `-` stands for standard input, which `ps` and the shell's history do not show.
pub fn read_token(argument: &str) -> anyhow::Result<Token> {
    if argument != "-" {
        return Ok(argument.parse()?);
    }
    let mut text = String::new();
    let read = io::stdin().take(MAX_TOKEN_BYTES).read_to_string(&mut text);
    read.context("cannot read the token from standard input")?;
    Ok(text.parse()?)
}

/// Who the key's holder is, once `secret` has made them a member if they were not one.
pub async fn present(
    credentials: &Credentials,
    secret: Secret,
    name: Option<String>,
) -> anyhow::Result<Member> {
    let client = Client::connect(credentials, Patience::Network).await?;
    match client.request(Request::Enrol { secret, name }).await? {
        Reply::Member(member) => Ok(member),
        _ => bail!(ClientError::out_of_turn()),
    }
}

pub fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ClientError::Refused(_)))
}

/// A new key for one token. It is on disk before the token is spent, and until it has been saved
/// for good, so an enrolment that was cut short can be repeated.
pub struct Applicant {
    pub credentials: Credentials,
    secret: Secret,
    key_file: PathBuf,
}

impl Applicant {
    pub fn new(token: &Token, dir: &Path) -> anyhow::Result<Self> {
        let key_file = dir.join(format!("pending-{:.12}.key", token.secret.digest()));
        let credentials = Credentials {
            address: token.address.clone(),
            controller: token.controller,
            identity: lasting_identity(&key_file)?,
        };
        Ok(Self {
            credentials,
            secret: token.secret,
            key_file,
        })
    }

    /// `name` is the one that a node wants.
    pub async fn enrol(&self, name: Option<String>) -> anyhow::Result<Member> {
        let enrolled = present(&self.credentials, self.secret, name).await;
        if enrolled.as_ref().is_err_and(is_refusal) {
            let _ = fs::remove_file(&self.key_file);
        }
        enrolled
    }

    /// Moves the key into a cluster file.
    pub fn settle(self, file: &Path) -> anyhow::Result<Credentials> {
        self.credentials.save(file).with_context(|| {
            format!(
                "cannot write {}; put that right, and repeat the command",
                file.display()
            )
        })?;
        let _ = fs::remove_file(&self.key_file);
        Ok(self.credentials)
    }
}
