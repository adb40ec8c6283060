//! Objects in S3 and Google Cloud Storage.
