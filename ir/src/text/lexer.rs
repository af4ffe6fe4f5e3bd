//! Splits text into tokens, on demand.

use std::str::FromStr;

use super::symbols::unquoted;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// One of `%$@#'`, and what follows it.
    Symbol(char, &'a str),
    /// What lies between the quotes.
    String(&'a str),
    Mark(char),
    Newline,
    End,
}

/// A place in the text. A copy can go back there.
#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    pub token: Token<'a>,
    pub line: u32,
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { token: Token::Newline, line: 0, rest: text.strip_prefix('\u{feff}').unwrap_or(text) };
        lexer.advance();
        lexer
    }

    /// Moves on, and gives the token that was current.
    pub fn advance(&mut self) -> Token<'a> {
        let current = self.token;
        self.line += u32::from(current == Token::Newline);
        let mut rest = self.rest.trim_start_matches(|c: char| c != '\n' && c.is_whitespace());
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        }
        let word_end = |also: &str| {
            let is_part = |c: char| c.is_ascii_alphanumeric() || "_.".contains(c) || also.contains(c);
            rest[1..].find(|c| !is_part(c)).map_or(rest.len(), |length| length + 1)
        };
        let (token, length) = match rest.chars().next() {
            None => (Token::End, 0),
            Some('\n') => (Token::Newline, 1),
            Some('-') if rest.starts_with("->") => (Token::Word("->"), 2),
            Some('-' | '0'..='9') => (Token::Number(&rest[..word_end("-")]), word_end("-")),
            Some('a'..='z' | 'A'..='Z' | '_') => (Token::Word(&rest[..word_end("")]), word_end("")),
            Some(sigil @ ('%' | '$' | '@' | '#' | '\'')) => {
                (Token::Symbol(sigil, &rest[1..word_end("")]), word_end(""))
            }
            Some('"') => {
                closing_quote(rest).map_or((Token::Mark('"'), 1), |end| (Token::String(&rest[1..end]), end + 1))
            }
            Some(mark) => (Token::Mark(mark), mark.len_utf8()),
        };
        (self.token, self.rest) = (token, &rest[length..]);
        current
    }

    pub fn error(&self, cause: impl Into<String>) -> Error {
        self.locate(Error::invalid(cause))
    }

    pub fn locate(&self, error: Error) -> Error {
        error.at(format_args!("line {}", self.line))
    }

    pub fn expected(&self, what: &str) -> Error {
        let short = |text: &str| text.chars().take(40).collect::<String>();
        let found = match self.token {
            Token::Word(text) | Token::Number(text) => format!("`{}`", short(text)),
            Token::Symbol(sigil, text) => format!("`{sigil}{}`", short(text)),
            Token::String(_) => "a string".to_owned(),
            Token::Mark('"') => "a string with no closing quote".to_owned(),
            Token::Mark(mark) => format!("`{}`", mark.escape_debug()),
            Token::Newline => "the end of the line".to_owned(),
            Token::End => "the end of the text".to_owned(),
        };
        self.error(format!("expected {what}, found {found}"))
    }

    fn eat_token(&mut self, token: Token<'_>) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, mark: char) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    pub fn expect(&mut self, mark: char) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub fn at_line_end(&self) -> bool {
        matches!(self.token, Token::Newline | Token::End)
    }

    /// Moves to the end of the line without looking at what lies before it.
    pub fn skip_line(&mut self) {
        if !self.at_line_end() {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
            self.advance();
        }
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat_token(Token::Newline) {}
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Takes the current token if `read` makes something of it.
    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(Token<'a>) -> Option<T>) -> Result<T> {
        let value = read(self.token).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(value)
    }

    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.take(what, |token| if let Token::Word(word) = token { read(word) } else { None })
    }

    pub fn named<T: FromStr>(&mut self, what: &str) -> Result<T> {
        self.word(what, |word| word.parse().ok())
    }

    pub fn symbol(&mut self, sigil: char) -> Result<&'a str> {
        match self.token {
            Token::Symbol(found, name) if found == sigil && !name.is_empty() => {
                self.advance();
                Ok(name)
            }
            _ => Err(self.expected(&format!("`{sigil}name`"))),
        }
    }

    pub fn string(&mut self) -> Result<String> {
        self.take("a string whose only escapes are \\\", \\\\ and \\u{…}", |token| {
            if let Token::String(text) = token { unquoted(text) } else { None }
        })
    }

    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        self.take("a number in range", |token| {
            if let Token::Number(text) = token { integer(text)?.try_into().ok() } else { None }
        })
    }
}

/// Decimal, or hexadecimal after `0x`.
pub fn integer(text: &str) -> Option<i128> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)).ok()
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut escaped = true;
    text.bytes().take_while(|&byte| byte != b'\n').position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    })
}
