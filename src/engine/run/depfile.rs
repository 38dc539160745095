//! Make-style dependency files, as compilers write them.

/// The prerequisites of all rules in `text`; none if a line is no rule.
pub fn parse(text: &str) -> Option<Vec<String>> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", " ");
    let mut paths = Vec::new();
    for line in joined.lines() {
        let (mut word, mut is_past_targets, mut has_words) = (String::new(), false, false);
        let mut chars = line.chars().chain([' ']).peekable();
        while let Some(c) = chars.next() {
            match c {
                '\\' => word.push(chars.next_if(|next| " #:\\".contains(*next)).unwrap_or(c)),
                '$' => word.push(chars.next_if_eq(&'$').unwrap_or(c)),
                '#' if word.is_empty() => break,
                ':' if !is_past_targets => {
                    is_past_targets = true;
                    word.clear();
                }
                ' ' | '\t' if word.is_empty() => {}
                ' ' | '\t' => {
                    has_words = true;
                    let word = std::mem::take(&mut word);
                    paths.extend((is_past_targets && word != "|").then_some(word));
                }
                _ => word.push(c),
            }
        }
        (is_past_targets || !has_words).then_some(())?;
    }
    Some(paths)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_what_compilers_write() {
        let text = "# made by cc\r\nout.o other.o : a.c my\\ file.h \\\r\n  cost$$.h c:d \\#x\n\nmy\\ file.h:\n";
        assert_eq!(
            parse(text).unwrap(),
            ["a.c", "my file.h", "cost$.h", "c:d", "#x"]
        );
        assert_eq!(parse("a.c b.c\n"), None);
    }
}
