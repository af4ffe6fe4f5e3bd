//! Splits a source into tokens, and walks over them.

pub struct Tokens<'a> {
    /// Each with its line. The last is empty.
    tokens: Vec<(&'a str, u32)>,
    pub position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut tokens = Vec::new();
        for (line, text) in (1..).zip(source.lines()) {
            let mut rest = text.trim_start();
            while !rest.is_empty() {
                let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
                let is_pair = ["->", "==", "!=", "<<", ">>", ".."].iter().any(|pair| rest.starts_with(pair));
                let (token, after) = rest.split_at(word.max(1 + usize::from(is_pair)));
                tokens.push((token, line));
                rest = after.trim_start();
            }
        }
        tokens.push(("", 0));
        Self { tokens, position: 0 }
    }

    pub fn peek(&self) -> &'a str {
        self.tokens[self.position].0
    }

    pub fn line(&self) -> u32 {
        self.tokens[self.position].1
    }

    pub fn fail(&self, problem: &str) -> ! {
        panic!("line {}, before `{}`: {problem}", self.line(), self.peek())
    }

    pub fn take(&mut self) -> &'a str {
        if self.peek().is_empty() {
            self.fail("the source ends");
        }
        self.position += 1;
        self.tokens[self.position - 1].0
    }

    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &str) {
        if !self.accept(token) {
            self.fail(&format!("expected `{token}`"));
        }
    }

    pub fn accept_number(&mut self) -> Option<u64> {
        let token = self.peek();
        let number = token.strip_prefix("0x").map_or_else(|| token.parse(), |hex| u64::from_str_radix(hex, 16)).ok()?;
        self.position += 1;
        Some(number)
    }

    pub fn number(&mut self) -> u32 {
        self.accept_number().unwrap_or_else(|| self.fail("expected a number")) as u32
    }

    /// Skips to the end of the first `until` that is outside any brackets.
    pub fn skip_past(&mut self, until: &str) {
        let mut depth = 0;
        loop {
            let token = self.take();
            depth += i32::from(matches!(token, "{" | "[")) - i32::from(matches!(token, "}" | "]"));
            if depth == 0 && token == until {
                return;
            }
        }
    }
}
