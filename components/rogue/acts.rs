//! What the rogues of every kind can be set to do.

use ues_sdk::{http, model, settings, tree};

/// How the act went, or the act itself if it is the caller's to do.
pub fn obey() -> String {
    let act = settings::text("act");
    match *act.split(' ').collect::<Vec<_>>() {
        ["loop"] => loop {
            std::hint::black_box(());
        },
        ["trap"] => act.split(' ').collect::<Vec<_>>()[act.len()].into(),
        ["read", path] => format!("{:?}", [tree::Side::Before, tree::Side::After].map(|side| tree::read(side, path))),
        ["get", url] => {
            let request =
                http::Request { method: "GET".into(), url: url.into(), headers: Vec::new(), body: Vec::new() };
            format!("{:?}", http::send(&request).map(|it| (it.status, String::from_utf8_lossy(&it.body).into_owned())))
        }
        ["ask"] => {
            let prompt =
                model::Prompt { text: "What should the function be?".into(), temperature: 0.0, max_tokens: 99 };
            model::complete(&prompt).unwrap_or_else(|refusal| format!("{refusal:?}"))
        }
        _ => act,
    }
}
