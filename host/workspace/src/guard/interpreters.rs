//! What a line of Python, JavaScript or the like would start or remove.

use std::sync::LazyLock;

use regex::Regex;

use super::call::{Call, Input, Word, after_options};
use super::wrappers::run_known_script;
use super::{Judged, Kind, Shell, delete, risk};

fn pattern(source: &str) -> Option<Regex> {
    Regex::new(source).ok()
}

/// A call that starts a process, with its command as a string or a list of strings.
static SPAWNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r#"\b(?:system|popen|exec|execSync|execFileSync|spawn|spawnSync|subprocess\.\w+)\s*\(\s*((?:[\[\s,]*(?:'[^']*'|"[^"]*"|`[^`]*`))+)"#,
    )
});
static REMOVES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r#"\b(?:(?:rmtree|rm_rf|rm_r|remove_tree)\s*\(?|(?:rmSync|rmdirSync|rm)\s*\()\s*(?:'([^']*)'|"([^"]*)")?([^;\n]*)"#,
    )
});
static STRINGS: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r#"'([^']*)'|"([^"]*)"|`([^`]*)`"#));

pub fn judge(shell: &mut Shell, call: &Call) -> Judged {
    let args = call.args();
    if let Some(module) = args.iter().take_while(|word| word.is_option()).position(|word| word.text == "-m") {
        return shell.nested(|shell| shell.call(&call.running(&args[module + 1..])));
    }
    let mut code: Vec<String> = call.values("-c -e --eval -p eval").into_iter().map(|word| word.text).collect();
    match after_options(args, "") {
        script @ [file, ..] if code.is_empty() && file.text != "-" => {
            return super::programs::judge(shell, &call.running(script));
        }
        _ => code.extend(shell.input(call)),
    }
    let (Some(spawns), Some(removes), Some(strings)) = (&*SPAWNS, &*REMOVES, &*STRINGS) else {
        return risk(Kind::Unparsable, "its code cannot be read");
    };
    let code = code.join("\n");
    let is_code = |at: usize| !strings.find_iter(&code).any(|string| string.range().contains(&at));
    let first_group =
        |found: &regex::Captures| (1..=2).find_map(|group| found.get(group)).map(|text| text.as_str().to_owned());
    for found in spawns.captures_iter(&code).filter(|found| found.get(0).is_some_and(|all| is_code(all.start()))) {
        let parts: Vec<&str> = strings.find_iter(&found[1]).map(|part| &part.as_str()[1..part.len() - 1]).collect();
        match parts[..] {
            [line] => run_known_script(shell, line, "its code")?,
            _ => shell.call(&Call { words: parts.into_iter().map(Word::new).collect(), input: Input::None })?,
        }
    }
    for found in removes.captures_iter(&code).filter(|found| found.get(0).is_some_and(|all| is_code(all.start()))) {
        let is_node =
            found[0].starts_with("rmSync") || found[0].starts_with("rmdirSync") || found[0].starts_with("rm(");
        if !is_node || found[3].contains("recursive") {
            delete::remove_tree(shell, &first_group(&found).map_or(Word::unknown(), Word::new))?;
        }
    }
    Ok(())
}
