//! Commands that go on beside a run: a server, or one whose daemons are meant to outlive it.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::NamedTempFile;
use tokio::process::Child;

use super::{Ending, Finished, Job, Supervisor};
use crate::sys;

const MAX_READ_BYTES: u64 = 1 << 20;

/// Holds what a command left running. That ends with [`Service::end`], or with us.
pub struct Service {
    keeper: Child,
    log: NamedTempFile,
}

impl Service {
    pub async fn end(mut self) {
        super::end(&mut self.keeper).await;
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.keeper.try_wait().ok().flatten().map(sys::exit_code)
    }

    /// The start of what it has printed so far, without colours.
    pub fn output(&self) -> String {
        let mut bytes = Vec::new();
        let _ = fs::File::open(self.log.path()).and_then(|log| log.take(MAX_READ_BYTES).read_to_end(&mut bytes));
        strip_ansi_escapes::strip_str(String::from_utf8_lossy(&bytes))
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        super::ask_to_end(&self.keeper);
    }
}

impl Supervisor {
    /// Starts a job, and does not wait for it.
    pub fn spawn(&self, job: &Job) -> Result<Service> {
        self.check_cancelled()?;
        let log = tempfile::Builder::new().prefix("ues-service-").tempfile()?;
        let (output, errors) = (log.as_file().try_clone()?, log.as_file().try_clone()?);
        Ok(Service { keeper: self.unattended(job)?.stdout(output).stderr(errors).spawn()?, log })
    }

    /// Runs a job to its end, and keeps what it started. `status` is a file that the job may write.
    pub async fn start(&self, mut job: Job, status: &Path) -> Result<(Service, Finished)> {
        // The keeper ends a tree when its command exits, so a shell stays behind to hold it.
        let hold = r#"status=$1; shift; "$@"; echo $? > "$status"; while :; do sleep 3600; done"#;
        job.argv.splice(..0, [sys::shell().into(), "-c".into(), hold.into(), "sh".into(), status.into()]);
        let mut service = self.spawn(&job)?;
        let started = Instant::now();
        let ending = loop {
            if let Some(code) = fs::read_to_string(status).ok().and_then(|text| text.strip_suffix('\n')?.parse().ok()) {
                break Ending::Exited(code);
            }
            if service.exit_code().is_some() {
                break Ending::Exited(126);
            }
            if started.elapsed() > job.deadline {
                break Ending::TimedOut;
            }
            if let Err(interrupted) = self.pause(Duration::from_millis(20)).await {
                service.end().await;
                return Err(interrupted);
            }
        };
        let output = service.output().into_bytes();
        Ok((service, Finished { ending, output, errors: Vec::new(), duration: started.elapsed() }))
    }
}
