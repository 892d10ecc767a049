//! Prepares a task for reading. It folds English and Vietnamese without the Unicode tables that would double a component's size.

use std::borrow::Cow;

const VOWELS: [(&str, char); 7] = [
    ("àáảãạăằắẳẵặâầấẩẫậ", 'a'),
    ("èéẻẽẹêềếểễệ", 'e'),
    ("ìíỉĩị", 'i'),
    ("òóỏõọôồốổỗộơờớởỡợ", 'o'),
    ("ùúủũụưừứửữự", 'u'),
    ("ỳýỷỹỵ", 'y'),
    ("đ", 'd'),
];

/// Lower case without diacritics, composed or not.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain = |c: char| VOWELS.iter().find(|(marked, _)| !c.is_ascii() && marked.contains(c)).map_or(c, |it| it.1);
    text.chars().flat_map(char::to_lowercase).filter(|c| !('\u{300}'..='\u{36f}').contains(c)).map(plain).collect()
}

/// At most 16 KiB of a task: its start and its end. People write before or after what they paste.
pub fn ends(task: &str) -> Cow<'_, str> {
    const HALF: usize = 8 << 10;
    if task.len() <= 2 * HALF {
        return task.into();
    }
    [&task[..task.floor_char_boundary(HALF)], &task[task.ceil_char_boundary(task.len() - HALF)..]].join("\n").into()
}
