//! Mutual TLS 1.3 for QUIC, with pinned keys in place of certificate authorities.
//!
//! Resumption is off at both ends: a resumed session would skip the check of the peer's key.

use std::fmt;
use std::sync::Arc;

use quinn::crypto::rustls::{NoInitialCipherSuite, QuicClientConfig, QuicServerConfig};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::ring::cipher_suite::TLS13_AES_128_GCM_SHA256;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, SignatureScheme};

use crate::identity::{Fingerprint, Identity};

/// The name that every Gangway server goes by. Keys tell them apart.
pub const SERVER_NAME: &str = "gangway";

/// Why TLS could not be set up.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot set up TLS: {0}")]
    Rustls(#[from] rustls::Error),
    #[error("cannot set up TLS: {0}")]
    CipherSuite(#[from] NoInitialCipherSuite),
}

/// Dials as `identity`, and accepts only a server that holds the key `server`.
pub fn client_config(
    identity: &Identity,
    server: Fingerprint,
    alpn: &[u8],
) -> Result<quinn::ClientConfig, TlsError> {
    let provider = provider();
    let verifier = PinnedKeys::new(&provider, move |key| key == server);
    let mut tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_client_auth_cert(identity.chain(), identity.private_key())?;
    tls.alpn_protocols = vec![alpn.to_vec()];
    tls.resumption = rustls::client::Resumption::disabled();
    let quic = QuicClientConfig::try_from(tls)?;
    Ok(quinn::ClientConfig::new(Arc::new(quic)))
}

/// Listens as `identity`, and accepts only clients whose key passes `accept`.
pub fn server_config(
    identity: &Identity,
    accept: impl Fn(Fingerprint) -> bool + Send + Sync + 'static,
    alpn: &[u8],
) -> Result<quinn::ServerConfig, TlsError> {
    let provider = provider();
    let verifier = PinnedKeys::new(&provider, accept);
    let mut tls = rustls::ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_client_cert_verifier(verifier)
        .with_single_cert(identity.chain(), identity.private_key())?;
    tls.alpn_protocols = vec![alpn.to_vec()];
    tls.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
    tls.send_tls13_tickets = 0;
    let quic = QuicServerConfig::try_from(tls)?;
    Ok(quinn::ServerConfig::with_crypto(Arc::new(quic)))
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it is the provider that quinn is built with"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(CryptoProvider {
        // As strong as the Ed25519 keys. The default, P-384, doubles the cost of a handshake.
        kx_groups: vec![rustls::crypto::ring::kx_group::X25519],
        // Likewise, and quicker than the AES-256 that would come first.
        cipher_suites: vec![TLS13_AES_128_GCM_SHA256],
        ..rustls::crypto::ring::default_provider()
    })
}

struct PinnedKeys {
    accept: Box<dyn Fn(Fingerprint) -> bool + Send + Sync>,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = Result<T, rustls::Error>;

impl PinnedKeys {
    fn new(
        provider: &CryptoProvider,
        accept: impl Fn(Fingerprint) -> bool + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            accept: Box::new(accept),
            algorithms: provider.signature_verification_algorithms,
        })
    }

    fn check(&self, certificate: &CertificateDer<'_>) -> Verified<()> {
        if (self.accept)(Fingerprint::of_certificate(certificate)?) {
            Ok(())
        } else {
            Err(CertificateError::ApplicationVerificationFailure.into())
        }
    }
}

impl fmt::Debug for PinnedKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PinnedKeys").finish_non_exhaustive()
    }
}

/// The half that rustls' two verifier traits share. A certificate is public, so it is the
/// handshake signature that proves the peer holds the key.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Verified<HandshakeSignatureValid> {
            Err(rustls::PeerIncompatible::Tls13RequiredForQuic.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Verified<HandshakeSignatureValid> {
            rustls::crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }
    };
}

impl ServerCertVerifier for PinnedKeys {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Verified<ServerCertVerified> {
        self.check(certificate)?;
        Ok(ServerCertVerified::assertion())
    }

    verify_signatures!();
}

impl ClientCertVerifier for PinnedKeys {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Verified<ClientCertVerified> {
        self.check(certificate)?;
        Ok(ClientCertVerified::assertion())
    }

    verify_signatures!();
}
