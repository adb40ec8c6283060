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
    if !is_true("AWS_SKIP_SIGNATURE") {
        check_credentials(&builder, !is_true("AWS_EC2_METADATA_DISABLED"))?;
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

/// The client asks the machine's metadata service whenever its settings fall short. It does not know the switch
/// that forbids this, and the machine's role is not the one that half a setting asks for.
fn check_credentials(builder: &AmazonS3Builder, may_ask_machine: bool) -> Result<()> {
    let is_set = |key| builder.get_config_value(&key).is_some();
    let (web, container) =
        (is_set(S3Key::WebIdentityTokenFile), is_set(S3Key::ContainerCredentialsFullUri));
    let problem = if is_set(S3Key::AccessKeyId)
        || web && is_set(S3Key::RoleArn)
        || is_set(S3Key::ContainerCredentialsRelativeUri)
        || container && is_set(S3Key::ContainerAuthorizationTokenFile)
    {
        return Ok(());
    } else if web {
        "AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN; set that, or"
    } else if container {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI is used only with AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE; set that, or"
    } else if may_ask_machine {
        return Ok(());
    } else {
        "there are no credentials; set"
    };
    Err(Error::Setup(format!("{problem} AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_setting_does_not_lead_to_the_credentials_of_the_machine() {
        let passes = |keys: &[S3Key], may_ask_machine| {
            let set = |builder: AmazonS3Builder, key: &S3Key| builder.with_config(*key, "set");
            let builder = keys.iter().fold(AmazonS3Builder::new(), set);
            check_credentials(&builder, may_ask_machine).is_ok()
        };
        for [first, second] in [
            [S3Key::ContainerCredentialsFullUri, S3Key::ContainerAuthorizationTokenFile],
            [S3Key::WebIdentityTokenFile, S3Key::RoleArn],
        ] {
            assert!(!passes(&[first], false) && !passes(&[first], true));
            assert!(!passes(&[second], false));
            assert!(passes(&[first, second], false) && passes(&[first, S3Key::AccessKeyId], false));
        }
        assert!(passes(&[], true) && !passes(&[], false));
    }
}
