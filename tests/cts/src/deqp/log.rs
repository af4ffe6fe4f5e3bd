//! The QPA log, and the lists of cases.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use crate::cases::Case;

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            // The log's own directives are lines that start with it.
            '#' => escaped += "&#35;",
            _ if character.is_control() && character != '\n' => escaped.push(' '),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Nothing is buffered, so that a crash leaves the name of its case.
pub struct Log(File);

impl Log {
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::create(path)?;
        let release = concat!("vkfp-cts-", env!("CARGO_PKG_VERSION"));
        write!(file, "#sessionInfo releaseName {release}\n#sessionInfo targetName \"vulkan\"\n#beginSession\n")?;
        Ok(Self(file))
    }

    pub fn begin(&mut self, name: &str, texts: &[String]) -> io::Result<()> {
        let texts: String = texts.iter().map(|text| format!(" <Text>{}</Text>\n", escape(text))).collect();
        let start = format!(
            "\n#beginTestCaseResult {name}\n<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <TestCaseResult Version=\"0.3.4\" CasePath=\"{name}\" CaseType=\"SelfValidate\">\n{texts}"
        );
        self.0.write_all(start.as_bytes())
    }

    pub fn end(&mut self, status: &str, detail: &str, time: Duration) -> io::Result<()> {
        let end = format!(
            " <Number Name=\"TestDuration\" Description=\"Test case duration in microseconds\" Tag=\"Time\" \
             Unit=\"us\">{}</Number>\n <Result StatusCode=\"{status}\">{}</Result>\n\
             </TestCaseResult>\n\n#endTestCaseResult\n",
            time.as_micros(),
            escape(detail)
        );
        self.0.write_all(end.as_bytes())
    }

    pub fn close(mut self) -> io::Result<()> {
        self.0.write_all(b"\n#endSession\n")
    }
}

enum Step<'a> {
    Enter(&'a str),
    Case(&'a str),
    Leave,
}

/// Walks the tree below `dEQP-VK`, by whole names. The cases of a group are next to one another.
fn walk(cases: &[Case]) -> Vec<Step<'_>> {
    let (mut steps, mut open) = (Vec::new(), Vec::new());
    for Case { name, .. } in cases {
        let groups: Vec<&str> = name.match_indices('.').skip(1).map(|(end, _)| &name[..end]).collect();
        let kept = open.iter().zip(&groups).take_while(|(old, new)| old == new).count();
        steps.extend(open[kept..].iter().map(|_| Step::Leave));
        steps.extend(groups[kept..].iter().map(|group| Step::Enter(group)));
        steps.push(Step::Case(name));
        open = groups;
    }
    steps.extend(open.iter().map(|_| Step::Leave));
    steps
}

pub fn text_list(cases: &[Case]) -> String {
    let line = |step| match step {
        Step::Enter(name) => format!("GROUP: {name}\n"),
        Step::Case(name) => format!("TEST: {name}\n"),
        Step::Leave => String::new(),
    };
    walk(cases).into_iter().map(line).collect()
}

pub fn xml_list(cases: &[Case]) -> String {
    let last = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let line = |step| match step {
        Step::Enter(name) => format!("<TestCase Name=\"{}\" CaseType=\"TestGroup\">\n", last(name)),
        Step::Case(name) => format!("<TestCase Name=\"{}\" CaseType=\"SelfValidate\"/>\n", last(name)),
        Step::Leave => "</TestCase>\n".to_owned(),
    };
    let tree: String = walk(cases).into_iter().map(line).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<TestCaseList PackageName=\"dEQP-VK\">\n{tree}</TestCaseList>\n"
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_stays_text() {
        assert_eq!(super::escape("</Text>&\n#endSession\u{1b}"), "&lt;/Text&gt;&amp;\n&#35;endSession ");
    }
}
