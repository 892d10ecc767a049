//! A small web app whose unit test is green, and whose page logs an error and is too wide for a phone.

use std::process::Child;

use serde_json::{Value, json};

use super::{Project, write};

pub const WEB_TASK: &str =
    "The shop page throws a console error and overflows on mobile. Fix both, and check it in the browser.";
pub const FIX_SCRIPT: &str = "sed -i 's/cart.itmes/cart.items/' public/app.js";
pub const FIX_STYLE: &str = "sed -i 's/ width: 700px/ max-width: 700px/' public/style.css";

pub const PAGE: &str = r#"<!doctype html><title>Shop</title><link rel="stylesheet" href="style.css">
<h1 id="title">Tea shop</h1><p class="banner">Free delivery on every order</p><p id="count"></p>
<form><input id="name" aria-label="Name"><button>Order</button></form><script src="app.js"></script>"#;
pub const SCRIPT: &str = r##"const cart = { items: ["green", "black"] };
document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  document.querySelector("#title").textContent = `Thanks, ${document.querySelector("#name").value}`;
});
document.querySelector("#count").textContent = `${cart.itmes.length} teas`;
"##;
const SERVER: &str = r#"const server = require("http").createServer((request, response) => {
  const path = request.url === "/" ? "/index.html" : request.url;
  if (path === "/never") return;
  if (path === "/me") return response.end(`cookie ${request.headers.cookie}`);
  response.setHeader("content-type", `text/${{ html: "html", css: "css", js: "javascript" }[path.split(".").pop()]}`);
  require("fs").readFile(`public${path}`, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
});
server.listen(process.env.PORT ?? 0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
"#;

/// A process that ends with its test.
pub struct Running {
    pub child: Child,
    pub url: String,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Project {
    pub fn web() -> Self {
        Self::new(&[
            ("package.json", r#"{"scripts": {"start": "node server.js", "test": "node --test"}}"#),
            ("server.js", SERVER),
            ("public/index.html", PAGE),
            ("public/app.js", SCRIPT),
            ("public/style.css", "h1 { color: teal; }\n.banner { width: 700px; background: gold; }\n"),
            ("price.js", "exports.price = (cups) => cups * 3;\n"),
            (
                "price.test.js",
                "require('node:test')('price', () => require('assert').equal(require('./price.js').price(4), 12));\n",
            ),
        ])
    }

    pub fn mended_web() -> Self {
        let project = Self::web();
        project.sh(&format!("{FIX_SCRIPT}; {FIX_STYLE}"));
        project.with(&[])
    }

    /// Starts a server, and waits for the address that it prints.
    pub fn serve(&self, argv: &[&str]) -> Running {
        use std::io::BufRead;
        let mut child = self.command(argv[0]).args(&argv[1..]).spawn().unwrap();
        let mut lines = std::io::BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let url = lines.find_map(|line| line.split('"').find(|it| it.starts_with("http")).map(String::from)).unwrap();
        Running { child, url }
    }

    pub fn mcp(self, servers: Value) -> Self {
        write(&self.home.join("pi/mcp.json"), &json!({"mcpServers": servers}).to_string());
        self
    }

    /// The processes that are still running in this test's folders.
    pub fn leftovers(&self) -> Vec<String> {
        let is_ours = |process: &std::path::PathBuf| {
            std::fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.home.parent().unwrap()))
        };
        let processes = std::fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
        processes.filter(is_ours).filter_map(|process| std::fs::read_to_string(process.join("comm")).ok()).collect()
    }
}
