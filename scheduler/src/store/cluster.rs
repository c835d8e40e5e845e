//! Members, invitations, nodes and bookings as rows.

use gangway_wire::member::{Invitee, Member, Secret};
use gangway_wire::node::{Booking, NodeOffer};
use gangway_wire::units::Time;
use rusqlite::{OptionalExtension, Row, params};

use super::json::Json;
use super::{Store, StoreError};

type Result<T> = std::result::Result<T, StoreError>;

pub(crate) struct Invitation {
    pub invitee: Invitee,
    pub expires_at: Time,
    pub uses_left: u32,
}

impl Store {
    pub async fn members(&self) -> Result<Vec<Member>> {
        let read = |row: &Row| {
            let key = row.get::<_, String>("key")?.parse();
            Ok(Member {
                name: row.get("name")?,
                role: row.get::<_, Json<_>>("role")?.0,
                key: key.map_err(|_| rusqlite::Error::InvalidColumnName("key".into()))?,
            })
        };
        self.transact(move |db| {
            db.prepare("SELECT * FROM members")?
                .query_map([], read)?
                .collect()
        })
        .await
    }

    pub async fn add_invitation(
        &self,
        issuer: String,
        secret: Secret,
        invitation: Invitation,
    ) -> Result<()> {
        let Invitation {
            invitee,
            expires_at,
            uses_left,
        } = invitation;
        self.transact(move |db| {
            let values = params![
                secret.digest(),
                Json(invitee),
                expires_at.0,
                uses_left,
                issuer
            ];
            db.execute("INSERT INTO invitations VALUES (?, ?, ?, ?, ?)", values)
                .map(drop)
        })
        .await
    }

    pub async fn invitation(&self, secret: Secret) -> Result<Option<Invitation>> {
        let read = |row: &Row| {
            Ok(Invitation {
                invitee: row.get::<_, Json<_>>("invitee")?.0,
                expires_at: Time(row.get("expires_at")?),
                uses_left: row.get("uses_left")?,
            })
        };
        let sql = "SELECT * FROM invitations WHERE digest = ?";
        self.transact(move |db| db.query_row(sql, [secret.digest()], read).optional())
            .await
    }

    /// Adds the member, and uses the invitation up by one.
    pub async fn enrol(&self, member: Member, secret: Secret) -> Result<()> {
        self.transact(move |db| {
            let values = params![
                member.key.to_string(),
                member.name,
                Json(member.role),
                secret.digest()
            ];
            db.execute("INSERT INTO members VALUES (?, ?, ?, ?)", values)?;
            let spend = "UPDATE invitations SET uses_left = uses_left - 1 WHERE digest = ?";
            db.execute(spend, [secret.digest()]).map(drop)
        })
        .await
    }

    /// Deletes the keys of that name, and the invitations that it got, gave or used. Says whether
    /// there were any.
    pub async fn revoke(&self, name: String) -> Result<bool> {
        self.transact(move |db| {
            let known = "DELETE FROM invitations WHERE invitee ->> '$.User.name' = ?1 OR issuer = ?1 \
                         OR digest IN (SELECT invitation FROM members WHERE name = ?1)";
            let invitations = db.execute(known, [&name])?;
            Ok(invitations + db.execute("DELETE FROM members WHERE name = ?", [&name])? > 0)
        })
        .await
    }

    pub async fn delete_invitations(&self, expired_before: Time) -> Result<()> {
        let sql = "DELETE FROM invitations WHERE expires_at < ?";
        self.transact(move |db| db.execute(sql, [expired_before.0]).map(drop))
            .await
    }

    /// Each node's last offer and why it is drained, in the order in which they first joined.
    pub async fn nodes(&self) -> Result<Vec<(NodeOffer, Option<String>)>> {
        let read = |row: &Row| Ok((row.get::<_, Json<_>>("offer")?.0, row.get("drained")?));
        let sql = "SELECT * FROM nodes ORDER BY rowid";
        self.transact(move |db| db.prepare(sql)?.query_map([], read)?.collect())
            .await
    }

    pub async fn save_offer(&self, offer: NodeOffer) -> Result<()> {
        // An offer that is unchanged writes nothing, so a node can join again on a full disk.
        let sql = "INSERT INTO nodes (name, offer) VALUES (?1, ?2) \
                   ON CONFLICT DO UPDATE SET offer = ?2 WHERE offer != ?2";
        self.transact(move |db| db.execute(sql, params![offer.name, Json(&offer)]).map(drop))
            .await
    }

    /// Says whether there is such a node.
    pub async fn save_drain(&self, node: String, reason: Option<String>) -> Result<bool> {
        let sql = "UPDATE nodes SET drained = ? WHERE name = ?";
        self.transact(move |db| Ok(db.execute(sql, params![reason, node])? > 0))
            .await
    }

    /// Those that have not ended by `now`, soonest first.
    pub async fn bookings(&self, now: Time) -> Result<Vec<Booking>> {
        let sql = "SELECT booking FROM bookings WHERE ends_at > ? ORDER BY ends_at";
        let read = |row: &Row| Ok(row.get::<_, Json<_>>(0)?.0);
        self.transact(move |db| db.prepare(sql)?.query_map([now.0], read)?.collect())
            .await
    }

    pub async fn save_booking(&self, booking: Booking) -> Result<()> {
        self.transact(move |db| {
            db.execute("DELETE FROM bookings WHERE ends_at < ?", [Time::now().0])?;
            let values = params![booking.name, Json(&booking), booking.end.0];
            db.execute("REPLACE INTO bookings VALUES (?, ?, ?)", values)
                .map(drop)
        })
        .await
    }

    /// Says whether there was one.
    pub async fn delete_booking(&self, name: String) -> Result<bool> {
        let sql = "DELETE FROM bookings WHERE name = ?";
        self.transact(move |db| Ok(db.execute(sql, [name])? > 0))
            .await
    }

    pub async fn delete_node(&self, node: String) -> Result<()> {
        let sql = "DELETE FROM nodes WHERE name = ?";
        self.transact(move |db| db.execute(sql, [node]).map(drop))
            .await
    }
}
