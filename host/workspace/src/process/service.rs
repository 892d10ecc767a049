//! A command whose daemons are meant to outlive it, such as one that starts a database.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::process::Child;

use super::{Ending, Finished, Job, Supervisor};

/// Holds what a command left running. That ends with [`Service::end`], or with us.
pub struct Service(Child);

impl Service {
    pub async fn end(mut self) {
        super::end(&mut self.0).await;
    }
}

impl Supervisor {
    /// Runs a job to its end, and keeps what it started. `log` is a file that the job may write.
    pub async fn start(&self, mut job: Job, log: &Path) -> Result<(Service, Finished)> {
        let status = log.with_extension("status");
        // The keeper ends a tree when its command exits, so a shell stays behind to hold it.
        let hold = r#"status=$1; shift; "$@"; echo $? > "$status"; while :; do sleep 3600; done"#;
        job.argv.splice(..0, ["sh".into(), "-c".into(), hold.into(), "sh".into(), status.clone().into()]);
        let output = File::create(log)?;
        let mut service = Service(self.unattended(&job)?.stderr(output.try_clone()?).stdout(output).spawn()?);
        let started = Instant::now();
        let ending = loop {
            if let Some(code) = fs::read_to_string(&status).ok().and_then(|text| text.strip_suffix('\n')?.parse().ok())
            {
                break Ending::Exited(code);
            }
            if service.0.try_wait()?.is_some() {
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
        Ok((service, Finished { ending, output: fs::read(log)?, errors: Vec::new(), duration: started.elapsed() }))
    }
}
