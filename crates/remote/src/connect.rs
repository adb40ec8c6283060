//! Clients, configured from the environment variables that each store's own tools use.

use std::env::var;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3Key};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey};
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};

use crate::{Error, Result};

/// It covers a whole request, and the store answers a copy only when it has finished.
const TIMEOUT: &str = "10m";

pub(crate) fn connect(scheme: &str, bucket: &str) -> Result<Box<dyn ObjectStore>> {
    // It fails only if the program has chosen a provider itself.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, and is far quicker to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    match scheme {
        "s3" => s3(bucket),
        "gs" => {
            let builder = GoogleCloudStorageBuilder::from_env()
                .with_bucket_name(bucket)
                .with_config(GoogleConfigKey::Client(ClientConfigKey::Timeout), TIMEOUT)
                .with_retry(retries(None));
            Ok(Box::new(builder.build()?))
        }
        _ => Err(Error::Setup("only s3:// and gs:// URLs are known".into())),
    }
}

fn s3(bucket: &str) -> Result<Box<dyn ObjectStore>> {
    let attempts = var("AWS_MAX_ATTEMPTS").ok().and_then(|attempts| attempts.parse().ok());
    let mut builder =
        AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retries(attempts));
    let is_set = |key| builder.get_config_value(&key).is_some();
    let has_credentials = [
        S3Key::AccessKeyId,
        S3Key::WebIdentityTokenFile,
        S3Key::ContainerCredentialsRelativeUri,
        S3Key::ContainerCredentialsFullUri,
    ]
    .into_iter()
    .any(is_set);
    // The client would ask the machine's metadata service next, and does not know this switch.
    if !has_credentials && is_true("AWS_EC2_METADATA_DISABLED") && !is_true("AWS_SKIP_SIGNATURE") {
        return Err(Error::Setup(
            "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY".into(),
        ));
    }
    let endpoint =
        [S3Key::S3Endpoint, S3Key::Endpoint].iter().find_map(|key| builder.get_config_value(key));
    if endpoint.is_some_and(|url| url.starts_with("http://")) {
        builder = builder.with_allow_http(true);
    }
    if var("AWS_TIMEOUT").is_err() {
        builder = builder.with_config(S3Key::Client(ClientConfigKey::Timeout), TIMEOUT);
    }
    Ok(Box::new(builder.build()?))
}

fn is_true(variable: &str) -> bool {
    var(variable).is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}

fn retries(attempts: Option<usize>) -> RetryConfig {
    RetryConfig {
        max_retries: attempts.map_or(9, |attempts| attempts.saturating_sub(1)),
        retry_timeout: Duration::from_secs(180),
        ..RetryConfig::default()
    }
}
