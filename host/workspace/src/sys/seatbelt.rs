//! A layout as a profile for macOS's `sandbox-exec`, in which the last rule that matches counts.

use crate::process::Confinement;

pub fn profile(Confinement { layout, watch, .. }: &Confinement) -> String {
    let mut rules = vec!["(version 1)".to_owned(), "(allow default)".into(), "(deny file-write*)".into()];
    if let Some(watch) = watch {
        rules.push("(deny network-outbound (remote unix-socket))".into());
        rules.push(r#"(deny mach-lookup (global-name "com.apple.SecurityServer"))"#.into());
        if watch.is_online {
            rules.push(r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#.into());
        } else {
            rules.push(r#"(deny network-outbound (remote ip "*:*"))"#.into());
            rules.push(r#"(allow network-outbound (remote ip "localhost:*"))"#.into());
        }
    }
    for (path, access) in layout.rules().filter(|(path, _)| path.parent().is_some()) {
        let place = format!("(subpath \"{}\")", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
        let rule = |is_allowed, what| format!("({} {what} {place})", if is_allowed { "allow" } else { "deny" });
        rules.extend([rule(access.shows(), "file-read-data"), rule(access.takes_writes(false), "file-write*")]);
        rules.extend(access.connects(false).then(|| rule(true, "network-outbound")));
    }
    // A program finds its own folder by listing those above it.
    rules.push("(allow file-read-data (vnode-type DIRECTORY))".into());
    rules.push(r#"(allow file-write-data file-ioctl (subpath "/dev"))"#.into());
    rules.join("\n")
}

#[cfg(test)]
mod tests {
    use crate::enclosure::{Access, Layout};

    #[test]
    fn a_folders_rule_comes_before_those_within_it_and_a_name_stays_text() {
        let mut layout = Layout::default();
        layout.set(r#"/Users/a/x") (allow default"#.into(), Access::Write);
        layout.set("/Users/a".into(), Access::Private);
        let profile = super::profile(&super::Confinement { layout, mounts: None, watch: None });
        let (_, after) = profile.split_once(r#"(deny file-read-data (subpath "/Users/a"))"#).unwrap();
        assert!(after.contains(r#"(allow file-write* (subpath "/Users/a/x\") (allow default"))"#), "{profile}");
    }
}
