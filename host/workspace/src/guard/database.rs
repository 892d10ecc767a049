//! Statements that destroy data, when they are handed to a database client.

use super::call::Call;
use super::{Judged, Kind, Shell, risk};

const SQL_CLIENTS: &[&str] = &[
    "bq",
    "clickhouse",
    "clickhouse-client",
    "cockroach",
    "cqlsh",
    "duckdb",
    "influx",
    "invoke-sqlcmd",
    "litecli",
    "mariadb",
    "mycli",
    "mysql",
    "mysqlsh",
    "pgcli",
    "psql",
    "snowsql",
    "sqlcmd",
    "sqlite",
    "sqlite3",
    "sqlplus",
    "usql",
];

/// Tools that take SQL after one of these subcommands.
const SQL_SUBCOMMANDS: &[&str] = &["dbshell", "dbconsole", "execute", "pg:psql", "shell", "db", "d1"];
const SQL_TOOLS: &[&str] = &["heroku", "manage.py", "prisma", "rails", "supabase", "turso", "wrangler"];

pub fn judge(shell: &Shell, call: &Call) -> Judged {
    let program = call.program();
    let takes_sql = SQL_TOOLS.contains(&program.as_str())
        && call.args().iter().any(|word| SQL_SUBCOMMANDS.contains(&word.text.as_str()));
    let destroys: fn(&str) -> bool = match program.as_str() {
        name if SQL_CLIENTS.contains(&name) || takes_sql => destroys_sql,
        "mongo" | "mongosh" => destroys_documents,
        "redis-cli" | "valkey-cli" | "keydb-cli" => |text| {
            text.lines().any(|line| {
                matches!(line.split_whitespace().next().map(str::to_lowercase).as_deref(), Some("flushall" | "flushdb"))
            })
        },
        _ => return Ok(()),
    };
    let files = call.values("-f --file -i").into_iter().filter_map(|file| shell.file(&file));
    let arguments = call.args().iter().map(|word| match word.text.split_once('=') {
        Some((option, value)) if option.starts_with("--") => value.to_owned(),
        _ => ["-e", "-c"].iter().find_map(|option| word.text.strip_prefix(option)).unwrap_or(&word.text).to_owned(),
    });
    if arguments.chain(files).chain(shell.input(call)).any(|text| destroys(&text)) {
        return risk(Kind::DatabaseDrop, format!("{} destroys data in a database", call.shown()));
    }
    Ok(())
}

/// `text` in lower case, without its string literals and comments.
fn without_data(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(c) = rest.chars().next() {
        let skip =
            [("'", "'"), ("\"", "\""), ("--", "\n"), ("/*", "*/")].into_iter().find(|(open, _)| rest.starts_with(open));
        rest = match skip {
            Some((open, close)) => {
                code.push_str(if open == close { " _ " } else { " " });
                rest[open.len()..].split_once(close).map_or("", |(_, after)| after)
            }
            None => {
                code.extend(c.to_lowercase());
                &rest[c.len_utf8()..]
            }
        };
    }
    code
}

fn destroys_sql(text: &str) -> bool {
    // Client commands such as `\c shop` and `.mode csv` end with their line, not with a semicolon.
    let code = without_data(text);
    let lines: Vec<&str> = code
        .lines()
        .map(|line| if line.trim_start().starts_with(['\\', '.']) || line.trim() == "go" { ";" } else { line })
        .collect();
    lines.join("\n").split(';').any(|statement| {
        let words: Vec<&str> = statement.split_whitespace().collect();
        let every_row = match words.iter().position(|word| *word == "where") {
            Some(at) => matches!(words[at + 1..].concat().as_str(), "1=1" | "true" | "1"),
            None => true,
        };
        match words[..] {
            ["drop" | "truncate", _, ..] => true,
            ["delete", _, ..] | ["update", _, "set", ..] => every_row,
            ["alter", "table", ..] => words
                .windows(2)
                .any(|pair| pair[0] == "drop" && !matches!(pair[1], "default" | "not" | "constraint" | "index")),
            _ => false,
        }
    })
}

fn destroys_documents(text: &str) -> bool {
    let code: String = without_data(text).split_whitespace().collect();
    [".dropdatabase(", ".drop(", ".deletemany({})", ".deletemany()", ".remove({})"]
        .iter()
        .any(|call| code.contains(call))
}
