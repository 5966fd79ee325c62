//! A second reading of a command line, by bash's rules for quoting, with no code shared.

use std::iter::Peekable;
use std::str::Chars;

#[derive(PartialEq)]
enum Token {
    Word(String),
    Separator,
    Redirect { duplicates: bool },
}

/// The words of each command. `None` if the line does more than run them, or is cut short.
pub fn commands(script: &str) -> Option<Vec<Vec<String>>> {
    let mut tokens = Lexer(script.chars().peekable()).tokens()?.into_iter();
    let mut commands = vec![Vec::new()];
    while let Some(token) = tokens.next() {
        match token {
            Token::Word(word) => commands.last_mut()?.push(word),
            Token::Separator => commands.push(Vec::new()),
            Token::Redirect { duplicates } => match tokens.next()? {
                Token::Word(to) if to == "/dev/null" => {}
                Token::Word(to) if duplicates && (to == "1" || to == "2") => {}
                _ => return None,
            },
        }
    }
    commands.retain(|words| !words.is_empty());
    Some(commands)
}

struct Lexer<'a>(Peekable<Chars<'a>>);

impl Lexer<'_> {
    /// The next character, past any line continuations.
    fn peek(&mut self) -> Option<char> {
        while self.0.clone().take(2).eq(['\\', '\n']) {
            self.0.nth(1);
        }
        self.0.peek().copied()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().and_then(|_| self.0.next())
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.peek() == Some(wanted) && self.next().is_some()
    }

    fn tokens(mut self) -> Option<Vec<Token>> {
        let mut tokens = Vec::new();
        while let Some(c) = self.peek() {
            if c == '#' {
                while self.0.next_if(|c| *c != '\n').is_some() {}
            } else if !ends_word(c) {
                let quoted =
                    self.0.clone().take_while(|c| !ends_word(*c)).any(|c| c == '\'' || c == '"');
                let word = self.word()?;
                let is_descriptor = !quoted
                    && word.bytes().all(|byte| byte.is_ascii_digit())
                    && matches!(self.peek(), Some('<' | '>'))
                    && tokens.last() != Some(&Token::Redirect { duplicates: true });
                tokens.extend((!is_descriptor).then_some(Token::Word(word)));
            } else {
                match self.next()? {
                    ' ' | '\t' => {}
                    '(' | ')' => return None,
                    '<' | '>' => tokens.push(Token::Redirect { duplicates: self.eat('&') }),
                    '&' if self.eat('&') => tokens.push(Token::Separator),
                    '&' if self.eat('>') => tokens.push(Token::Redirect { duplicates: false }),
                    _ => tokens.push(Token::Separator),
                }
            }
        }
        Some(tokens)
    }

    fn word(&mut self) -> Option<String> {
        let (mut word, mut in_quotes) = (String::new(), false);
        while in_quotes || self.peek().is_some_and(|c| !ends_word(c)) {
            match self.next()? {
                '"' => in_quotes = !in_quotes,
                '`' => return None,
                '$' if self.eat('$') => word += "$$",
                '$' if matches!(self.peek(), Some('(' | '[' | '{')) => return None,
                '$' if !in_quotes && self.peek() == Some('\'') => return None,
                '\\' => {
                    let escaped = self.0.next().unwrap_or('\\');
                    word.extend((in_quotes && !"$`\"\\".contains(escaped)).then_some('\\'));
                    word.push(escaped);
                }
                '\'' if !in_quotes => loop {
                    match self.0.next()? {
                        '\'' => break,
                        c => word.push(c),
                    }
                },
                c => word.push(c),
            }
        }
        Some(word)
    }
}

fn ends_word(c: char) -> bool {
    " \t\n;&|<>()".contains(c)
}
