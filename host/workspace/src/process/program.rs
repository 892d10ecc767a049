//! Starts a program by its name, and never through `cmd.exe` where that can be helped: it would read `&` and `^` in
//! the arguments.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

const MAX_SHIM_BYTES: u64 = 16 << 10;

pub fn command(program: impl AsRef<OsStr>) -> Command {
    // On Windows, the `bash` on PATH may be WSL's.
    let shell = (program.as_ref() == "bash").then(crate::sys::shell);
    let program = shell.as_deref().map_or(program.as_ref(), Path::as_os_str);
    // Windows by itself looks only for an `.exe`.
    let found = cfg!(windows).then(|| which::which(program).ok()).flatten().unwrap_or_else(|| program.into());
    let Some(script) = script_behind(&found) else { return Command::new(found) };
    let mut node = Command::new("node");
    node.arg(script);
    node
}

/// The script that a `.cmd` shim of npm, pnpm or Yarn gives to Node.
fn script_behind(shim: &Path) -> Option<PathBuf> {
    shim.extension().filter(|extension| extension.eq_ignore_ascii_case("cmd"))?;
    let text = crate::files::read_text(shim, MAX_SHIM_BYTES).ok().filter(|text| text.contains("node"))?;
    let (before_arguments, _) = text.rsplit_once("\" %*")?;
    let (_, script) = before_arguments.rsplit_once('"')?;
    let relative = script.strip_prefix("%dp0%").or(script.strip_prefix("%~dp0"))?;
    let script = relative.split('\\').fold(shim.parent()?.to_owned(), |path, name| path.join(name));
    (script.is_file() && script.extension() != Some("exe".as_ref())).then_some(script)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_managers_shim_is_passed_over_for_its_script() {
        let folder = tempfile::tempdir().unwrap();
        let (shim, script) = (folder.path().join("tool.CMD"), folder.path().join("node_modules/my tool/cli.js"));
        crate::files::write_atomic(&script, b"").unwrap();
        let started = |text: &str| {
            std::fs::write(&shim, text).unwrap();
            let command = super::command(&shim);
            (command.get_program() == "node").then(|| std::path::PathBuf::from(command.get_args().next().unwrap()))
        };
        let npm = "SET \"_prog=node\"\r\nendLocal & \"%_prog%\"  \"%dp0%\\node_modules\\my tool\\cli.js\" %*\r\n";
        let pnpm = "@SETLOCAL\r\n(\r\n  node  \"%~dp0\\node_modules\\my tool\\cli.js\" %*\r\n)\r\n";
        assert_eq!([started(npm), started(pnpm)], [Some(script.clone()), Some(script)]);
        assert_eq!([started(&npm.replace("cli.js", "gone.js")), started("@echo off\r\ngradle %*")], [None, None]);
    }
}
