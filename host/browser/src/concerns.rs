//! What a task wants of a page, by its words. This picks the faults that it has to mend, and the model's tools.

use crate::Aspect;

/// Each cue is the start of a word or of a phrase, in English or in Vietnamese without its accents.
const CUES: [(Aspect, &str); 5] = [
    (
        Aspect::Console,
        "console|exception|uncaught|typeerror|referenceerror|syntaxerror|throw|js error|javascript error|script error|devtools",
    ),
    (Aspect::Network, "network|request|404|500|fetch|missing image|broken image|api |tai anh"),
    (
        Aspect::Layout,
        "overflow|scroll|mobile|phone|responsive|viewport|too wide|narrow|small screen|cut off|tablet|layout|fit |fits |tran |dien thoai|cuon ngang|bo cuc",
    ),
    (
        Aspect::Steps,
        "click|form |forms |submit|flow|button|type |typing|log in|login|sign in|checkout|select|press|e2e|end to end|bam |nhan |nut |dang nhap|nhap ",
    ),
    (Aspect::Load, "blank|white screen|load|start|crash|render|trang trang|khong hien|khong mo|khong chay"),
];
/// Says that the page is faulty, and not how.
const VAGUE: &str =
    "broken|not work|doesn t work|stopped working|errors|whatever|anything|everything|the page |bi hong|bi loi|cac loi";
const WATCH_FOR: &str =
    "no console|any console|for console|without|make sure|ensure|no horizontal|nothing overflows|khong ";
const LOOKS: &str = "look|match|design|mock|screenshot|visual|style|colo|ui |layout|giao dien|anh mau|giong ";

pub struct Concerns {
    /// The task's words, each between spaces.
    words: String,
}

impl Concerns {
    /// `task` is in lower case, and without diacritics.
    pub fn of(task: &str) -> Self {
        let words: Vec<&str> = task.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        Self { words: format!(" {} ", words.join(" ")) }
    }

    fn has(&self, cues: &str) -> bool {
        cues.split('|').any(|cue| self.words.contains(&format!(" {cue}")))
    }

    pub fn names(&self, aspect: Aspect) -> bool {
        CUES.iter().any(|(its, cues)| *its == aspect && self.has(cues))
    }

    /// Whether a task that asks for a fix is about this kind of fault: it says so, or it names no kind.
    pub fn would_fix(&self, aspect: Aspect) -> bool {
        self.names(aspect) || self.has(VAGUE) && !CUES.iter().any(|(it, _)| *it != Aspect::Load && self.names(*it))
    }

    /// Whether it says outright that a page has this fault, and does not only ask to look out for it.
    pub fn reports(&self, aspect: Aspect) -> bool {
        let says = match aspect {
            Aspect::Console => self.has("console error|error in the console|loi console"),
            Aspect::Layout => self.has("overflows|scrolls sideways|horizontal scroll|tran ngang|cuon ngang"),
            _ => false,
        };
        says && !self.has(WATCH_FOR)
    }

    /// Whether a page may be meant to lose content, or to lead elsewhere.
    pub fn may_empty_page(&self) -> bool {
        self.has("redirect|remov|delet|duplicat|twice|login|log in|logged|sign|dang nhap|chuyen huong|xoa ")
    }

    pub fn is_about_looks(&self) -> bool {
        self.has(LOOKS) || self.names(Aspect::Layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fix_is_held_to_the_faults_that_it_names_or_else_to_all() {
        let held = |task: &str| {
            [Aspect::Console, Aspect::Network, Aspect::Layout].map(|aspect| Concerns::of(task).would_fix(aspect))
        };
        assert_eq!(held("fix the console error"), [true, false, false]);
        assert_eq!(held("the page scrolls sideways on my phone"), [false, false, true]);
        assert_eq!(held("sua loi tran ngang tren dien thoai"), [false, false, true]);
        assert_eq!(held("the home page is broken, look at it in a browser"), [true; 3]);
        assert_eq!(held("the heading has a typo"), [false; 3]);
    }
}
