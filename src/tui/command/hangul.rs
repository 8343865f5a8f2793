//! The Latin keys behind Korean input, on the standard two-set keyboard.

use unicode_normalization::UnicodeNormalization;

/// The keys of each conjoining letter, in Unicode's order.
const INITIALS: &str = "r R s e E f a q Q t T d w W c z x v g";
const VOWELS: &str = "k o i O j p u P h hk ho hl y n nj np nl b m ml l";
const FINALS: &str = "r R rt s sw sg e f fr fa fq ft fx fv fg a q qt t T d w c z x v g";

/// The keys that were pressed to type a Hangul letter or syllable.
pub fn as_latin(typed: char) -> Option<String> {
    if !matches!(typed, 'ㄱ'..='ㅣ' | '가'..='힣') {
        return None;
    }
    let keys = |letter: char| {
        let nth = |table: &'static str, first| table.split(' ').nth(letter as usize - first);
        match letter {
            '\u{1100}'..='\u{1112}' => nth(INITIALS, 0x1100),
            '\u{111a}' => Some("fg"),
            '\u{1121}' => Some("qt"),
            '\u{1161}'..='\u{1175}' => nth(VOWELS, 0x1161),
            '\u{11a8}'..='\u{11c2}' => nth(FINALS, 0x11a8),
            _ => None,
        }
    };
    std::iter::once(typed).nfkd().map(keys).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_and_syllables_give_their_keys() {
        for (typed, keys) in [('ㅁ', "a"), ('ㄲ', "R"), ('ㅓ', "j"), ('묘', "ay"), ('괎', "rhkqt")]
        {
            assert_eq!(as_latin(typed).as_deref(), Some(keys));
        }
        assert_eq!(as_latin('a'), None);
    }
}
