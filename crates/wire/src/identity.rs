//! Keys, and the fingerprints by which peers know each other.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer};
use rustls::server::ParsedCertificate;
use serde::{Deserialize, Serialize};

/// Why a key or certificate could not be made or read.
#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    #[error("the key is not usable: {0}")]
    Key(#[from] rcgen::Error),
    #[error("the certificate is not usable: {0}")]
    Certificate(#[from] rustls::Error),
    #[error("a fingerprint is 64 hexadecimal digits")]
    Fingerprint,
}

/// An Ed25519 key with a self-signed certificate.
///
/// The certificate is only an envelope: peers pin the key, so it can be remade at will.
#[derive(Clone)]
pub struct Identity {
    key: Arc<rcgen::KeyPair>,
    certificate: CertificateDer<'static>,
    fingerprint: Fingerprint,
}

impl Identity {
    /// Makes a new key.
    pub fn generate() -> Result<Self, IdentityError> {
        Self::from_key(rcgen::KeyPair::generate_for(&rcgen::PKCS_ED25519)?)
    }

    /// The key of `holder`, which is the same for everyone who knows the random `secret`.
    pub fn from_secret(secret: &str, holder: &str) -> Result<Self, IdentityError> {
        /// What comes before an Ed25519 seed in PKCS #8 (RFC 8410).
        const HEADER: [u8; 16] = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32];
        let root = blake3::derive_key("gangway keys from a secret", secret.as_bytes());
        let seed = blake3::keyed_hash(&root, holder.as_bytes());
        let der = [&HEADER[..], seed.as_bytes()].concat();
        Self::from_key(der.try_into()?)
    }

    /// Reads a key written by [`Identity::to_pem`].
    pub fn from_pem(pem: &str) -> Result<Self, IdentityError> {
        Self::from_key(rcgen::KeyPair::from_pem(pem)?)
    }

    /// The private key, in PKCS #8 PEM.
    pub fn to_pem(&self) -> String {
        self.key.serialize_pem()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    fn from_key(key: rcgen::KeyPair) -> Result<Self, IdentityError> {
        let names = [crate::tls::SERVER_NAME.to_owned()];
        let certificate = rcgen::CertificateParams::new(names)?.self_signed(&key)?;
        let certificate = certificate.der().clone();
        Ok(Self {
            key: Arc::new(key),
            fingerprint: Fingerprint::of_certificate(&certificate)?,
            certificate,
        })
    }

    /// A secret for `purpose` that is the same whenever this key is used.
    pub(crate) fn derive(&self, purpose: &str) -> [u8; blake3::KEY_LEN] {
        blake3::derive_key(purpose, self.key.serialized_der())
    }

    pub(crate) fn chain(&self) -> Vec<CertificateDer<'static>> {
        vec![self.certificate.clone()]
    }

    pub(crate) fn private_key(&self) -> PrivateKeyDer<'static> {
        PrivatePkcs8KeyDer::from(self.key.serialize_der()).into()
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.fingerprint)
    }
}

/// The BLAKE3 hash of a public key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fingerprint([u8; blake3::OUT_LEN]);

impl Fingerprint {
    /// The fingerprint of the key that `certificate` carries.
    pub fn of_certificate(certificate: &CertificateDer<'_>) -> Result<Self, rustls::Error> {
        let key = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
        Ok(Self(blake3::hash(&key).into()))
    }

    /// The key that the other end of `connection` proved that it holds.
    pub fn of_peer(connection: &quinn::Connection) -> Option<Self> {
        let chain = connection.peer_identity()?;
        let chain = chain.downcast_ref::<Vec<CertificateDer<'static>>>()?;
        Self::of_certificate(chain.first()?).ok()
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl FromStr for Fingerprint {
    type Err = IdentityError;

    fn from_str(hex: &str) -> Result<Self, IdentityError> {
        let hash = blake3::Hash::from_hex(hex).map_err(|_| IdentityError::Fingerprint)?;
        Ok(Self(hash.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_gives_each_holder_a_lasting_key_of_their_own() {
        let key = |secret, holder| Identity::from_secret(secret, holder).unwrap().fingerprint();
        assert_eq!(key("one", "ann"), key("one", "ann"));
        assert_ne!(key("one", "ann"), key("one", "bob"));
        assert_ne!(key("one", "ann"), key("two", "ann"));
    }

    #[test]
    fn a_fingerprint_survives_remaking_the_certificate() {
        let identity = Identity::generate().unwrap();
        let reread = Identity::from_pem(&identity.to_pem()).unwrap();
        assert_eq!(reread.fingerprint(), identity.fingerprint());
        assert_ne!(
            Identity::generate().unwrap().fingerprint(),
            identity.fingerprint()
        );
    }
}
