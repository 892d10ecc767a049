//! A scripted chat-completions server.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

#[derive(Debug, Clone)]
pub enum Say {
    Text(String),
    Call(&'static str, Value),
    Error(u16),
    /// An error with this message.
    Refusal(u16, &'static str),
    /// A reply that reports this many input tokens, where the others report 100.
    Counted(usize),
    /// A 429 with this message, and with this `Retry-After` unless it is empty.
    Limit(&'static str, &'static str),
}

pub fn text(text: &str) -> Say {
    Say::Text(text.into())
}

pub fn bash(command: &str) -> Say {
    Say::Call("bash", json!({"command": command}))
}

#[derive(Debug, Clone)]
pub struct Request(pub Value);

impl Request {
    pub fn texts(&self, role: &str) -> Vec<String> {
        let text = |content: &Value| match content.as_array() {
            Some(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            None => content.as_str().unwrap_or_default().to_owned(),
        };
        self.0["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == role)
            .map(|message| text(&message["content"]))
            .collect()
    }

    pub fn role(&self) -> String {
        self.texts("system")
            .concat()
            .lines()
            .find_map(|line| line.strip_prefix("UES role: "))
            .unwrap_or("parent")
            .to_owned()
    }

    pub fn model(&self) -> &str {
        self.0["model"].as_str().unwrap()
    }

    pub fn prompt(&self) -> String {
        self.texts("user").join("\n")
    }

    pub fn tools(&self) -> Vec<&str> {
        self.0["tools"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|tool| tool["function"]["name"].as_str().unwrap())
            .collect()
    }

    /// How many replies the conversation has had. A prefill is none.
    pub fn turn(&self) -> usize {
        let messages = self.0["messages"].as_array().unwrap();
        messages[..messages.len() - 1].iter().filter(|message| message["role"] == "assistant").count()
    }
}

pub struct Model {
    server: Arc<Server>,
    pub requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    pub fn serve(reply: impl FnMut(&Request) -> Say + Send + 'static) -> Self {
        Self::serve_with(Vec::new(), reply)
    }

    /// `pages` are what the server's own API answers, by path.
    pub fn serve_with(
        pages: Vec<(&'static str, Value)>,
        mut reply: impl FnMut(&Request) -> Say + Send + 'static,
    ) -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), requests: Arc::default() };
        let (server, requests) = (model.server.clone(), model.requests.clone());
        std::thread::spawn(move || {
            for (id, mut http) in server.incoming_requests().enumerate() {
                if !http.url().ends_with("/chat/completions") {
                    let page = pages.iter().find(|(path, _)| *path == http.url()).map(|(_, page)| page.to_string());
                    let status = if page.is_some() { 200 } else { 404 };
                    let _ = http.respond(Response::from_string(page.unwrap_or_default()).with_status_code(status));
                    continue;
                }
                let request = Request(serde_json::from_reader(http.as_reader()).unwrap());
                requests.lock().unwrap().push(request.clone());
                let say = reply(&request);
                let tokens = if let Say::Counted(tokens) = say { tokens } else { 100 };
                let (delta, finish) = match say {
                    Say::Counted(_) => (json!({"content": "OK"}), "stop"),
                    Say::Text(text) => (json!({"content": text}), "stop"),
                    Say::Call(name, arguments) => {
                        let function = json!({"name": name, "arguments": arguments.to_string()});
                        (
                            json!({"tool_calls": [{"index": 0, "id": format!("call{id}"), "type": "function", "function": function}]}),
                            "tool_calls",
                        )
                    }
                    Say::Limit(message, after) => {
                        let mut response = Response::from_string(json!({"error": {"message": message}}).to_string())
                            .with_status_code(429);
                        if !after.is_empty() {
                            response.add_header(Header::from_bytes("Retry-After", after).unwrap());
                        }
                        let _ = http.respond(response);
                        continue;
                    }
                    Say::Error(status) | Say::Refusal(status, _) => {
                        let message = if let Say::Refusal(_, message) = say { message } else { "refused" };
                        let body = json!({"error": {"message": message}}).to_string();
                        let _ = http.respond(Response::from_string(body).with_status_code(status));
                        continue;
                    }
                };
                let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": {"prompt_tokens": tokens, "completion_tokens": 10}});
                let stream = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
                let _ = http
                    .respond(Response::from_string(format!("data: {chunk}\n\ndata: [DONE]\n\n")).with_header(stream));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1", self.server.server_addr())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// Each role's conversations, and each conversation's replies. The last conversation repeats. Past its replies, a
/// role that judges approves and any other role is done.
#[derive(Default, Clone)]
pub struct Script(Vec<(&'static str, Vec<Say>)>);

impl Script {
    /// One attempt, which runs these commands.
    pub fn running(commands: &[&str]) -> Self {
        Self::default().then("executor", commands.iter().map(|command| bash(command)))
    }

    pub fn then(mut self, role: &'static str, replies: impl IntoIterator<Item = Say>) -> Self {
        self.0.push((role, replies.into_iter().collect()));
        self
    }

    pub fn player(self) -> impl FnMut(&Request) -> Say + Send + 'static {
        let mut opened: Vec<String> = Vec::new();
        move |request| {
            let role = request.role();
            opened.extend((request.turn() == 0).then(|| role.clone()));
            let conversations = self.0.iter().filter(|(scripted, _)| *scripted == role);
            let replies = conversations.take(opened.iter().filter(|other| **other == role).count()).last();
            let judges = role.ends_with("verifier") || role == "critic" || role == "plan-checker";
            let default = text(if judges { "UES_VERDICT: PASS" } else { "Done." });
            replies.and_then(|(_, replies)| replies.get(request.turn())).cloned().unwrap_or(default)
        }
    }
}
