//! Who holds each key, and how a stranger becomes a member.

use std::collections::HashMap;
use std::time::Duration;

use gangway_wire::identity::Fingerprint;
use gangway_wire::member::{Invitee, Member, Role, Secret, Token, check_name};
use gangway_wire::units::Time;
use tokio::sync::{Mutex, watch};

use super::Core;
use super::refusal::{Refusal, Result};
use crate::store::Invitation;

pub(super) struct Members {
    founders: Vec<Member>,
    keys: watch::Sender<HashMap<Fingerprint, Member>>,
    /// Held from reading an invitation to spending it.
    changing: Mutex<()>,
}

impl Members {
    pub fn new(founders: Vec<Member>, stored: Vec<Member>) -> Self {
        let all = stored.into_iter().chain(founders.iter().cloned());
        Self {
            keys: watch::Sender::new(all.map(|member| (member.key, member)).collect()),
            founders,
            changing: Mutex::new(()),
        }
    }

    pub fn get(&self, key: Fingerprint) -> Option<Member> {
        self.keys.borrow().get(&key).cloned()
    }

    pub fn all(&self) -> Vec<Member> {
        let mut all: Vec<_> = self.keys.borrow().values().cloned().collect();
        all.sort_by_cached_key(|member| (member.name.clone(), member.key.to_string()));
        all
    }

    /// Returns once `key` is not a member's.
    pub async fn without(&self, key: Fingerprint) {
        drop(
            self.keys
                .subscribe()
                .wait_for(|keys| !keys.contains_key(&key))
                .await,
        );
    }

    pub fn is_founder(&self, name: &str) -> bool {
        self.founders.iter().any(|founder| founder.name == name)
    }

    /// A user may have many keys, and a node only one.
    fn check_free(&self, name: &str, role: Role) -> Result {
        check_name(name)?;
        let clashes =
            |other: &&Member| other.name == name && (other.role != role || role == Role::Node);
        match self.keys.borrow().values().find(clashes) {
            Some(other) => Err(Refusal::NameTaken(name.into(), other.role)),
            None => Ok(()),
        }
    }
}

fn user_role(admin: bool) -> Role {
    if admin { Role::Admin } else { Role::User }
}

impl Core {
    pub(super) async fn invite(
        &self,
        issuer: &str,
        invitee: Invitee,
        valid_for: Duration,
    ) -> Result<Token> {
        let uses_left = match &invitee {
            Invitee::Nodes { count } => *count,
            Invitee::User { name, admin } => {
                self.members.check_free(name, user_role(*admin))?;
                1
            }
        };
        let (secret, expires_at) = (Secret::generate()?, Time::now().after(valid_for));
        let invitation = Invitation {
            invitee,
            expires_at,
            uses_left,
        };
        self.store
            .add_invitation(issuer.into(), secret, invitation)
            .await?;
        Ok(Token {
            address: self.advertised.clone(),
            controller: self.key,
            secret,
        })
    }

    /// A key that has become a member's meanwhile spends nothing.
    pub(super) async fn enrol(
        &self,
        key: Fingerprint,
        secret: Secret,
        node: Option<String>,
    ) -> Result<Member> {
        let _turn = self.members.changing.lock().await;
        if let Some(member) = self.members.get(key) {
            return Ok(member);
        }
        let invitation = self.store.invitation(secret).await?;
        let invitation = invitation.ok_or(Refusal::Token("is not one that this cluster knows"))?;
        if invitation.uses_left == 0 {
            return Err(Refusal::Token("has been used"));
        }
        if invitation.expires_at <= Time::now() {
            return Err(Refusal::Token("has expired"));
        }
        let (name, role) = match (invitation.invitee, node) {
            (Invitee::User { name, admin }, None) => (name, user_role(admin)),
            (Invitee::Nodes { .. }, Some(name)) => (name, Role::Node),
            (Invitee::User { .. }, _) => {
                return Err(Refusal::TokenFor("a user; use it with `gangway login`"));
            }
            (Invitee::Nodes { .. }, _) => {
                return Err(Refusal::TokenFor(
                    "a node; use it with `gangway node --join`",
                ));
            }
        };
        self.members.check_free(&name, role)?;
        let member = Member { name, role, key };
        self.store.enrol(member.clone(), secret).await?;
        tracing::info!("{} joined with the {role} role", member.name);
        self.members
            .keys
            .send_modify(|keys| _ = keys.insert(key, member.clone()));
        Ok(member)
    }

    /// Says whether there was anyone to shut out.
    pub(super) async fn revoke(&self, name: &str) -> Result<bool> {
        if self.members.is_founder(name) {
            return Err(Refusal::Founder(name.into()));
        }
        let _turn = self.members.changing.lock().await;
        let found = self.store.revoke(name.into()).await?;
        self.members
            .keys
            .send_modify(|keys| keys.retain(|_, member| member.name != name));
        Ok(found)
    }
}
