//! Has `jsonwebtoken` check signatures with `ring`, which TLS uses already.

use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::{ErrorKind, Result};
use jsonwebtoken::signature::{Error as Mismatch, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind};
use ring::signature as schemes;
use ring::signature::{RsaPublicKeyComponents, UnparsedPublicKey};

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::UnsupportedAlgorithm.into()),
    verifier_factory: verifier,
    key_utils: KeyUtils::new_unimplemented(),
};

pub(super) fn install() {
    // Fails only when it is already in place.
    _ = RING.install_default();
}

struct PublicKey(Algorithm, DecodingKeyKind);

fn verifier(algorithm: &Algorithm, key: &DecodingKey) -> Result<Box<dyn JwtVerifier>> {
    Ok(Box::new(PublicKey(*algorithm, key.kind().clone())))
}

impl JwtVerifier for PublicKey {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl Verifier<Vec<u8>> for PublicKey {
    /// No HMAC passes, since anyone could make one from a published key.
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> std::result::Result<(), Mismatch> {
        let verified = match &self.1 {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                let scheme = match self.0 {
                    Algorithm::RS256 => &schemes::RSA_PKCS1_2048_8192_SHA256,
                    Algorithm::RS384 => &schemes::RSA_PKCS1_2048_8192_SHA384,
                    Algorithm::RS512 => &schemes::RSA_PKCS1_2048_8192_SHA512,
                    Algorithm::PS256 => &schemes::RSA_PSS_2048_8192_SHA256,
                    Algorithm::PS384 => &schemes::RSA_PSS_2048_8192_SHA384,
                    Algorithm::PS512 => &schemes::RSA_PSS_2048_8192_SHA512,
                    _ => return Err(Mismatch::new()),
                };
                // Some providers publish the modulus as a signed number.
                let n = n.strip_prefix(&[0]).unwrap_or(n);
                RsaPublicKeyComponents { n, e: e.as_slice() }.verify(scheme, message, signature)
            }
            DecodingKeyKind::SecretOrDer(point) => {
                let scheme: &dyn schemes::VerificationAlgorithm = match self.0 {
                    Algorithm::ES256 => &schemes::ECDSA_P256_SHA256_FIXED,
                    Algorithm::ES384 => &schemes::ECDSA_P384_SHA384_FIXED,
                    Algorithm::EdDSA => &schemes::ED25519,
                    _ => return Err(Mismatch::new()),
                };
                UnparsedPublicKey::new(scheme, point).verify(message, signature)
            }
        };
        verified.map_err(|_| Mismatch::new())
    }
}
