//! Looks at pages in Chromium, and at images, boxes and style sheets. Reports what it sees, and never judges a change.

mod app;
mod chromium;
mod concerns;
mod faults;
mod findings;
mod login;
mod mentions;
mod outline;
mod site;
mod steps;
mod survey;
mod tab;
pub mod tools;
pub mod ui;
mod untrusted;
mod visit;
pub mod visual;

pub use app::{App, Page, Serving, Settings, is_local, web_address};
pub use chromium::{Chromium, find};
pub use concerns::Concerns;
pub use faults::{Aspect, Fault};
pub use findings::Finding;
pub use login::Login;
pub use site::Site;
pub use survey::{Likeness, Survey, Surveyor};
pub use untrusted::{NOTICE, untrusted};
pub use url::Url;
pub use visit::{Order, Visit, visit};
