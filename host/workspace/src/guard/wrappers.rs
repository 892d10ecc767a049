//! Programs that run another program, a script, or a line of code.

use super::call::{Call, Input, Word, after_options};
use super::{Judged, Kind, Shell, delete, risk, windows};

/// A wrapper: the words that call it, its options that take a value, and how many operands precede the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "-u -g -h -p -C -D --user --group", 0),
    ("doas", "-u", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("cross-env", "", 0),
    ("dotenv", "-e -c -v -f", 0),
    ("dotenv run", "", 0),
    ("dotenvx run", "-f", 0),
    ("doppler run", "-p -c --project --config", 0),
    ("op run", "--env-file", 0),
    ("aws-vault exec", "", 1),
    ("direnv exec", "", 1),
    ("mise exec", "", 0),
    ("command", "", 0),
    ("builtin", "", 0),
    ("exec", "-a", 0),
    ("time", "-f -o", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("busybox", "", 0),
    ("wsl", "-d -u", 0),
    ("caffeinate", "", 0),
    ("unbuffer", "", 0),
    ("xvfb-run", "-s", 0),
    ("strace", "-o -e", 0),
    ("nice", "-n", 0),
    ("ionice", "-c -n", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock", "-w", 1),
    ("taskset", "", 1),
    ("npx", "-p --package", 0),
    ("pnpx", "", 0),
    ("bunx", "", 0),
    ("bun x", "", 0),
    ("corepack", "", 0),
    ("shx", "", 0),
    ("npm exec", "-p --package -w --workspace", 0),
    ("npm x", "-p --package", 0),
    ("pnpm exec", "", 0),
    ("pnpm dlx", "", 0),
    ("yarn exec", "", 0),
    ("yarn dlx", "-p", 0),
    ("lerna exec", "--scope", 0),
    ("uvx", "--from --with", 0),
    ("uv run", "--with --python -p --project --directory --extra --group --env-file --package", 0),
    ("pipx run", "--spec", 0),
    ("poetry run", "", 0),
    ("pipenv run", "", 0),
    ("pdm run", "", 0),
    ("hatch run", "", 0),
    ("conda run", "-n -p --name", 0),
    ("micromamba run", "-n -p", 0),
    ("bundle exec", "", 0),
    ("rustup run", "", 1),
    ("php", "-d", 0),
    ("sail", "", 0),
];

const CONTAINER_OPTIONS: &str = "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network \
    --net --entrypoint --platform --mount -m --memory --cpus -l --label -c --container -n --namespace --index";

/// Wrappers whose command runs somewhere else, where no path is inside the workspace.
const REMOTE: &[(&str, &str, usize)] = &[
    ("docker exec", CONTAINER_OPTIONS, 1),
    ("docker run", CONTAINER_OPTIONS, 1),
    ("docker compose exec", CONTAINER_OPTIONS, 1),
    ("docker compose run", CONTAINER_OPTIONS, 1),
    ("docker-compose exec", CONTAINER_OPTIONS, 1),
    ("docker-compose run", CONTAINER_OPTIONS, 1),
    ("podman exec", CONTAINER_OPTIONS, 1),
    ("podman run", CONTAINER_OPTIONS, 1),
    ("kubectl exec", CONTAINER_OPTIONS, 1),
    ("heroku run", "-a --app", 0),
    ("railway run", "", 0),
];

/// Options that may stand before a subcommand and take a value.
pub const GLOBAL_OPTIONS: &str = "-f --file -p --project-name --profile --env-file -H --host --context -n --namespace \
    --kubeconfig --kube-context -C --dir --cwd --prefix --filter -F -w --workspace --region --project -a --app -c \
    --config --stack -s --stage --env -e -R --repo --manifest-path --package --schema --settings -u -h -P -d";

pub fn runs_its_arguments(call: &Call) -> bool {
    let program = call.program();
    matches!(program.as_str(), "sh" | "bash" | "zsh" | "eval" | "ssh" | "find" | "xargs")
}

pub fn judge(shell: &mut Shell, call: &Call) -> Judged {
    let joined = |words: &[Word]| words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
    let (program, args) = (call.program(), call.args());
    let gives_line = |pair: &&[Word]| matches!(pair[0].text.as_str(), "-c" | "--command" | "--call" | "-S");
    let line =
        args.windows(2).take(if program == "su" { 4 } else { 2 }).find(gives_line).map_or("", |pair| &pair[1].text);
    let line =
        if matches!(program.as_str(), "npx" | "env") && !args.first().is_some_and(Word::is_option) { "" } else { line };
    if let Some(inner) = unwrap(call, REMOTE) {
        return elsewhere(shell, |shell| shell.call(&call.running(inner)));
    }
    match program.as_str() {
        "command" if call.has("-v -V") => Ok(()),
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "source" | "." => run_shell(shell, call),
        "su" | "flock" | "script" | "npx" | "env" if !line.is_empty() => shell.script(line),
        "eval" | "iex" | "invoke-expression" if !args.is_empty() => shell.script(&joined(args)),
        "iex" | "invoke-expression" => run_input(shell, call),
        "ues" if call.values("--install-deps").iter().any(|word| word.text == "yes") => {
            risk(Kind::Install, "it approves installs in the user's place")
        }
        "ues" if !call.values("--allow").is_empty() => risk(Kind::Approval, "it gives a grant in the user's place"),
        "ues" => {
            call.values("--check").iter().try_for_each(|check| shell.script(&check.text))?;
            let command = args
                .split(|word| word.text == "--")
                .nth(1)
                .filter(|_| args.iter().any(|word| matches!(word.text.as_str(), "exec" | "verify-command")));
            shell.nested(|shell| shell.call(&call.running(command.unwrap_or_default())))
        }
        "java" => call.values("-jar").iter().try_for_each(|jar| {
            // `bfg-1.14.0.jar` is the program `bfg`.
            let name = jar.text.rsplit('/').next().unwrap_or_default().split(['-', '.']).next().unwrap_or_default();
            let rest = args.iter().skip_while(|word| *word != jar).skip(1).cloned();
            super::programs::judge(shell, &call.running(&[Word::new(name)].into_iter().chain(rest).collect::<Vec<_>>()))
        }),
        "watch" => shell.script(&joined(after_options(args, "-n --interval"))),
        "trap" => {
            args.first().map_or(Ok(()), |script| if script.is_option() { Ok(()) } else { shell.script(&script.text) })
        }
        "alias" => {
            args.iter().filter_map(|word| word.text.split_once('=')).try_for_each(|(_, script)| shell.script(script))
        }
        "concurrently" => call.operands("-n -c --names").iter().try_for_each(|script| shell.script(&script.text)),
        "ssh" => match after_options(args, "-p -i -o -l -F -J -L -R -D").get(1..) {
            Some(words @ [_, ..]) => elsewhere(shell, |shell| match super::bash::parse(&joined(words)) {
                Some(_) if words.len() > 1 && !matches!(call.input, Input::None) => shell.call(&call.running(words)),
                _ => shell.script(&joined(words)),
            }),
            _ => elsewhere(shell, |shell| run_input(shell, call)),
        },
        "cmd" | "powershell" | "pwsh" => {
            let is_switch = |word: &Word, switches: &[&str]| switches.contains(&word.text.to_lowercase().as_str());
            if args.iter().any(|word| is_switch(word, &["-encodedcommand", "-enc", "-ec", "-e"])) {
                return risk(Kind::Unparsable, "its command is encoded");
            }
            let script = match args.iter().position(|word| is_switch(word, &["/c", "/k", "//c", "-c", "-command"])) {
                Some(switch) => &args[switch + 1..],
                None => after_options(args, "-ExecutionPolicy"),
            };
            windows::judge(shell, &joined(script))
        }
        "start-process" => {
            let words = args.iter().filter(|word| !word.text.starts_with('-') || word.text.starts_with("--"));
            windows::judge(shell, &joined(&words.cloned().collect::<Vec<_>>()))
        }
        "xargs" | "parallel" => {
            let command = after_options(args, "-n -P -I -L -d -s -a -E -j");
            let items = delete::piped_paths(shell, call);
            run_for_each(shell, command, call.values("-I").first().map_or("{}", |word| &word.text), &items)
        }
        "find" | "fd" => {
            let items = delete::found_paths(call);
            let is_action =
                |word: &Word| matches!(word.text.as_str(), "-exec" | "-execdir" | "-ok" | "--exec" | "-x" | "-X");
            args.split(is_action).skip(1).try_for_each(|action| {
                let command = action.split(|word| matches!(word.text.as_str(), ";" | "+")).next().unwrap_or_default();
                run_for_each(shell, command, "{}", &items)
            })
        }
        "python" | "py" | "pypy" | "node" | "ruby" | "perl" | "deno" | "tsx" => super::interpreters::judge(shell, call),
        "npm" | "pnpm" | "yarn" | "bun" if unwrap(call, WRAPPERS).is_none() => run_package_script(shell, call),
        _ => match unwrap(call, WRAPPERS) {
            Some(inner) => {
                let is_assignment =
                    |word: &&Word| word.text.split_once('=').is_some_and(|(name, _)| !name.contains(['/', ' ']));
                let inner = &inner[inner.iter().take_while(is_assignment).count()..];
                shell.nested(|shell| shell.call(&call.running(inner)))
            }
            None if call.words.first().is_some_and(|word| word.text.contains('/')) => {
                run_file(shell, &call.words[0], true)
            }
            None => Ok(()),
        },
    }
}

fn unwrap<'a>(call: &'a Call, table: &[(&str, &str, usize)]) -> Option<&'a [Word]> {
    let program = call.program();
    table.iter().rev().find_map(|(name, valued, operands)| {
        let mut names = name.split(' ');
        let mut rest = (names.next()? == program).then(|| call.args())?;
        for subcommand in names {
            rest = after_options(rest, GLOBAL_OPTIONS).split_first().filter(|(word, _)| word.text == subcommand)?.1;
        }
        let rest = after_options(rest, valued).get(*operands..)?;
        Some(if *operands > 0 { after_options(rest, valued) } else { rest })
    })
}

fn elsewhere(shell: &mut Shell, inner: impl FnOnce(&mut Shell) -> Judged) -> Judged {
    shell.nested(|shell| {
        shell.cwd = None;
        inner(shell)
    })
}

fn run_shell(shell: &mut Shell, call: &Call) -> Judged {
    let operands = after_options(call.args(), "-o -O -eo -euo -euxo --rcfile");
    let options = call.running(&call.words[..call.words.len() - operands.len()]);
    match operands.split_first() {
        _ if options.has_letter('n') || options.has("--version") => Ok(()),
        Some((script, arguments)) if options.has_letter('c') => {
            shell.variables.extend(arguments.iter().enumerate().map(|(index, word)| (index.to_string(), word.clone())));
            shell.script(&script.text)
        }
        Some((file, _))
            if file.text == Word::UNKNOWN.to_string() && !matches!(call.program().as_str(), "source" | ".") =>
        {
            risk(Kind::Unparsable, "it runs a script that is only known once it runs")
        }
        Some((file, _)) if !options.has_letter('s') && file.text != "-" => {
            super::programs::judge(shell, &call.running(operands))?;
            run_file(shell, file, false)
        }
        _ => run_input(shell, call),
    }
}

fn run_input(shell: &mut Shell, call: &Call) -> Judged {
    match (shell.input(call), &call.input) {
        (Some(script), _) => shell.script(&script),
        (None, Input::None) => Ok(()),
        (None, _) => risk(Kind::Unparsable, format!("{} runs a script that is only known once it runs", call.shown())),
    }
}

/// A project's scripts are full of variables, so only what one plainly does counts against it.
fn run_file(shell: &mut Shell, file: &Word, needs_shell_header: bool) -> Judged {
    let is_shell =
        |text: &String| !text.starts_with("#!") || text.lines().next().is_some_and(|line| line.contains("sh"));
    let Some(script) = shell.file(file).filter(|text| !needs_shell_header || is_shell(text)) else { return Ok(()) };
    run_known_script(shell, &script, &file.shown())
}

pub fn run_known_script(shell: &mut Shell, script: &str, name: &str) -> Judged {
    let mut inner = shell.clone();
    let judged = inner.script(script);
    shell.steps = inner.steps;
    match judged {
        Err(found) if found.kind != Kind::Unparsable && !found.reason.contains("$…") => {
            risk(found.kind, format!("in {name}, {}", found.reason))
        }
        _ => Ok(()),
    }
}

/// `npm run name`, and the short forms of pnpm, Yarn and Bun, which also run installed programs.
fn run_package_script(shell: &mut Shell, call: &Call) -> Judged {
    let mut rest = after_options(call.args(), GLOBAL_OPTIONS);
    if rest.first().is_some_and(|word| word.text == "workspace") {
        rest = rest.get(2..).unwrap_or_default();
    }
    if rest.first().is_some_and(|word| matches!(word.text.as_str(), "run" | "run-script")) {
        rest = after_options(&rest[1..], GLOBAL_OPTIONS);
    }
    let Some(name) = rest.first() else { return Ok(()) };
    let manifest =
        shell.file(&Word::new("package.json")).and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    match manifest.as_ref().and_then(|manifest| manifest["scripts"][&name.text].as_str()) {
        Some(script) if !call.has("--dry-run") => {
            run_known_script(shell, script, &format!("the script `{}`", name.shown()))
        }
        _ if call.program() == "npm" || matches!(name.text.as_str(), "rm" | "npm") => Ok(()),
        _ => shell.nested(|shell| shell.call(&call.running(rest))),
    }
}

fn run_for_each(shell: &mut Shell, command: &[Word], placeholder: &str, items: &[Word]) -> Judged {
    items.iter().try_for_each(|item| {
        let mut words: Vec<Word> =
            command.iter().map(|word| Word::new(word.text.replace(placeholder, &item.text))).collect();
        if !command.is_empty() && words == command {
            words.push(item.clone());
        }
        shell.nested(|shell| shell.call(&Call { words, input: Input::None }))
    })
}
