//! Drives headless Chromium over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{skip, wait_for};

const PATIENCE: Duration = Duration::from_secs(120);

const FLAGS: [&str; 10] = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1400,1000",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    /// Exceptions, failed requests, and breaches of the page's policy.
    pub complaints: Vec<String>,
    pub fetched: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    /// Gives nothing, and says so, where the test must be skipped.
    pub fn start() -> Option<Self> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut places = std::env::split_paths(&path).map(|dir| dir.join("chromium"));
        let Some(program) = places.find(|file| file.exists()) else {
            skip("REQUIRE_SERVERS", "chromium is not on the PATH");
            return None;
        };
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        // It reads descriptor 3, and writes 4.
        command.args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"]);
        command.arg(program).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        command.env("HOME", profile.path()).stderr(Stdio::null());
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            let frames = output.split(0).map_while(Result::ok);
            let mut parsed = frames.filter_map(|bytes| serde_json::from_slice(&bytes).ok());
            parsed.try_for_each(|message: Value| sender.send(message))
        });
        let mut browser = Self {
            child,
            messages,
            calls: 0,
            session: None,
            complaints: Vec::new(),
            fetched: Vec::new(),
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let target = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        Some(browser)
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let mut message = self.messages.recv_timeout(PATIENCE).expect(method);
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            let about = &message["params"];
            match message["method"].as_str().unwrap_or_default() {
                "Runtime.exceptionThrown" => self.complaints.push(about.to_string()),
                "Log.entryAdded" if about["entry"]["level"] == "error" => {
                    self.complaints.push(about.to_string());
                }
                "Network.requestWillBeSent" => {
                    (self.fetched).extend(about["request"]["url"].as_str().map(String::from));
                }
                _ => {}
            }
        }
    }

    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": url }));
    }

    /// Null if the expression throws.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let call = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", call)["result"]["value"].take()
    }

    /// Of each visible element that matches.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.eval(&format!(
            "[...document.querySelectorAll({selector:?})]\
             .filter(it => it.checkVisibility()).map(it => it.innerText)"
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Gives all the text of the first element that matches and shows `text`.
    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, text: &str) -> String {
        wait_for(&format!("{text:?} in {selector}"), || {
            assert!(self.complaints.is_empty(), "{:#?}", self.complaints);
            if selector != "#trouble" {
                assert_eq!(self.texts("#trouble"), [""; 0]);
            }
            (self.texts(selector).into_iter()).find(|shown| shown.contains(text))
        })
    }

    /// Moves the mouse to a point of an element, given in shares of its width and height.
    #[track_caller]
    pub fn point_at(&mut self, selector: &str, [across, down]: [f64; 2]) -> Value {
        let mut event = self.eval(&format!(
            "{{ const it = document.querySelector({selector:?}); \
             it.scrollIntoView({{ block: 'center' }}); const box = it.getBoundingClientRect(); \
             ({{ x: box.x + {across} * box.width, y: box.y + {down} * box.height }}) }}"
        ));
        assert!(event.is_object(), "there is no {selector}");
        event["type"] = "mouseMoved".into();
        self.call("Input.dispatchMouseEvent", event.clone());
        event
    }

    #[track_caller]
    pub fn click_at(&mut self, selector: &str, point: [f64; 2]) {
        let mut event = self.point_at(selector, point);
        (event["button"], event["clickCount"]) = ("left".into(), 1.into());
        for kind in ["mousePressed", "mouseReleased"] {
            event["type"] = kind.into();
            self.call("Input.dispatchMouseEvent", event.clone());
        }
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.click_at(selector, [0.5, 0.5]);
    }

    #[track_caller]
    pub fn type_in(&mut self, selector: &str, text: &str) {
        self.eval(&format!("document.querySelector({selector:?}).select()"));
        self.eval(&format!("document.querySelector({selector:?}).focus()"));
        self.call("Input.insertText", json!({ "text": text }));
    }
}

impl Drop for Browser {
    /// It ends by itself once its pipe closes, and takes its helpers along.
    fn drop(&mut self) {
        self.child.stdin = None;
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
