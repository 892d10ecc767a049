//! The code blocks of a reply. Models nest fences without lengthening the outer one, so CommonMark cannot read them.

#[derive(Clone, Copy)]
struct Fence<'a> {
    indent: usize,
    length: usize,
    tag: &'a str,
}

impl<'a> Fence<'a> {
    fn of(line: &'a str) -> Option<Self> {
        let marks = line.trim_start();
        let tag = marks.trim_start_matches('`');
        let (indent, length) = (line.len() - marks.len(), marks.len() - tag.len());
        (length >= 3 && !tag.contains('`')).then_some(Self { indent, length, tag: tag.trim() })
    }

    fn can_close(self, opening: Self) -> bool {
        self.tag.is_empty() && self.length >= opening.length && self.indent <= opening.indent
    }
}

/// How many of `lines` are inside the block that `opening` begins.
fn extent(lines: &[&str], opening: Fence) -> usize {
    let mut depth = 0;
    let closes = |line: &&str| match Fence::of(line).filter(|it| Fence { tag: "", ..*it }.can_close(opening)) {
        Some(fence) if !fence.tag.is_empty() => {
            depth += 1;
            false
        }
        Some(_) => {
            depth -= 1;
            depth < 0
        }
        None => false,
    };
    lines.iter().position(closes).unwrap_or(lines.len())
}

fn joined(lines: &[&str]) -> String {
    lines.join("\n").trim_matches('\n').to_owned()
}

/// Whether a reply opens a block of its own, where it was to go on inside one that we began.
pub(crate) fn opens_its_own(reply: &str) -> bool {
    let lines: Vec<&str> = reply.lines().collect();
    let first = lines.iter().enumerate().find_map(|(at, line)| Some((at, Fence::of(line).filter(|it| it.indent < 4)?)));
    first.is_some_and(|(at, fence)| {
        let before = lines[..at].iter().rfind(|line| !line.trim().is_empty());
        !fence.tag.is_empty() || before.is_none_or(|line| line.ends_with(':'))
    })
}

/// Each block, in order. A reply without any is one. With `is_open`, it goes on inside a block that we began.
pub fn all(reply: &str, is_open: bool) -> Vec<String> {
    let lines: Vec<&str> = reply.lines().collect();
    let (mut blocks, mut rest) = (Vec::new(), &lines[..]);
    let mut opening = is_open.then_some(Fence { indent: 0, length: 3, tag: "" });
    loop {
        if let Some(opening) = opening {
            let length = extent(rest, opening);
            blocks.push(joined(&rest[..length]));
            rest = rest.get(length + 1..).unwrap_or_default();
        }
        let Some(at) = rest.iter().position(|line| Fence::of(line).is_some()) else { break };
        (opening, rest) = (Fence::of(rest[at]), &rest[at + 1..]);
    }
    if blocks.is_empty() { vec![joined(&lines)] } else { blocks }
}

/// The Markdown document in a reply: all from its first fence to its last, since it may have blocks of its own.
pub fn document(reply: &str) -> String {
    let lines: Vec<&str> = reply.trim().lines().collect();
    let first = lines.iter().enumerate().find_map(|(at, line)| Some((at, Fence::of(line)?)));
    let wraps = |(at, fence): &(usize, Fence)| {
        let is_introduced = lines[..*at].iter().all(|line| !line.starts_with('#'));
        let is_bare = fence.tag.is_empty() && (*at == 0 || fence.length > 3);
        is_introduced && (is_bare || ["md", "markdown", "mdx"].contains(&fence.tag))
    };
    let Some((at, opening)) = first.filter(wraps) else { return joined(&lines) };
    let inside = &lines[at + 1..];
    let fences = inside.iter().enumerate().filter_map(|(at, line)| Some((at, Fence::of(line)?)));
    let rivals: Vec<_> = fences.filter(|(_, it)| Fence { tag: "", ..*it }.can_close(opening)).collect();
    // The document's own come in pairs, so with none left over, the reply never closes the outer one.
    let end = rivals.last().filter(|_| rivals.len() % 2 == 1).map_or(inside.len(), |(at, _)| *at);
    joined(&inside[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_is_found_whether_or_not_the_server_continued_our_fence() {
        for reply in [
            "x = 1",
            "x = 1\n```\nThat fixes it.",
            "```python\nx = 1\n```",
            "Here it is:\n```\nx = 1\n```\nDone.",
            "Sure.\n```python\nx = 1",
        ] {
            assert_eq!(all(reply, !opens_its_own(reply)), ["x = 1"], "{reply}");
        }
    }

    #[test]
    fn a_fence_inside_the_code_does_not_end_it() {
        let code = "def f():\n    '''\n    ```\n    f()\n    ```\n    '''\nHELP = '''\n```sh\nls\n```\n'''";
        assert_eq!(all(&format!("```python\n{code}\n```\nOr:\n```\ny\n```"), false), [code, "y"]);
    }

    #[test]
    fn a_document_keeps_its_own_blocks() {
        let text = "# Shop\n\nRun:\n\n```\nmake\n```\n\n```sh\nls\n```\n\nMIT";
        for reply in ["````md\n@\n````", "Here:\n```markdown\n@\n```\nDone.", "```\n@\n```", "```md\n@", "@"] {
            assert_eq!(document(&reply.replace('@', text)), text, "{reply}");
        }
    }
}
