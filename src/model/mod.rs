//! A chat client for OpenAI-compatible and Anthropic endpoints, with a cache and a budget.

mod retry;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::retry::Fault;
use crate::error::{Error, Result};

/// Of one reply. A reasoning model spends most of it before it answers.
const MAX_TOKENS: u64 = 2048;
const TIMEOUT: Duration = Duration::from_secs(600);

pub struct Request<'a> {
    pub system: &'a str,
    /// Each with a `role` and a `content`.
    pub messages: &'a [Value],
    /// What the reply is held to, where the server can do that.
    pub schema: Option<&'a Value>,
    pub max_tokens: u64,
}

pub struct Reply {
    pub text: String,
    /// What it thought first, as far as the server shows that.
    pub thought: String,
    pub has_reasoned: bool,
    /// Read and written, where the server counted them.
    pub tokens: [Option<u64>; 2],
}

pub struct Client {
    pub model: String,
    is_anthropic: bool,
    url: String,
    key: Option<String>,
    agent: ureq::Agent,
    cache: Option<PathBuf>,
    budget: u64,
    spent: AtomicU64,
    /// Why no further request can succeed.
    barred: OnceLock<String>,
}

/// Some servers leave a model's thoughts in its text, where the chat template may have opened the tag.
pub fn thought_and_answer(text: &str) -> (&str, &str) {
    let parts = text.rsplit_once("</think>").filter(|_| !text.trim_start().starts_with('{'));
    parts.map_or(("", text), |(thought, answer)| (thought.trim_start().trim_start_matches("<think>"), answer))
}

impl Client {
    /// `name` may start with `openai/` or `anthropic/`. Keys, and the address if none is given, come from the environment.
    pub fn new(name: &str, url: Option<&str>, budget: u64, cache: Option<PathBuf>) -> Result<Self> {
        let (is_anthropic, model) = match name.split_once(['/', ':']) {
            Some((maker @ ("openai" | "anthropic"), model)) => (maker == "anthropic", model),
            _ => (name.starts_with("claude"), name),
        };
        let (maker, usual, route) = match is_anthropic {
            true => ("ANTHROPIC", "https://api.anthropic.com", "/messages"),
            false => ("OPENAI", "https://api.openai.com", "/chat/completions"),
        };
        let variable = |name: &str| {
            std::env::var(format!("{maker}_{name}"))
                .ok()
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let (given, key) = (url.map(str::to_owned).or_else(|| variable("BASE_URL")), variable("API_KEY"));
        if given.is_none() && key.is_none() {
            return Err(Error::new(
                format!("there is no key for `{model}`"),
                format!("set {maker}_API_KEY, or give a server of your own in {maker}_BASE_URL"),
            ));
        }
        let base = given.as_deref().unwrap_or(usual).trim_end_matches('/').trim_end_matches(route);
        let parsed =
            base.parse::<ureq::http::Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let parsed =
            parsed.ok_or_else(|| Error::new(format!("`{base}` is no address"), "write it as http://HOST:PORT/v1"))?;
        let version = if parsed.path() == "/" || is_anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
        #[expect(deprecated, reason = "the other provider adds post-quantum ciphers, and minutes to every build")]
        let tls = ureq::tls::TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        // A redirect would take the key elsewhere.
        let settings = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent = settings.tls_config(tls.build()).build().into();
        let (url, spent, barred) = (format!("{base}{version}{route}"), AtomicU64::new(0), OnceLock::new());
        Ok(Self { model: model.into(), is_anthropic, url, key, agent, cache, budget, spent, barred })
    }

    /// Tokens, as the server counted them.
    pub fn spent(&self) -> u64 {
        self.spent.load(Ordering::Relaxed)
    }

    /// Only a reply that `read` accepts is cached.
    pub fn ask<T>(
        &self,
        system: &str,
        user: &str,
        schema: &Value,
        read: impl Fn(&str) -> std::result::Result<T, String>,
    ) -> std::result::Result<T, String> {
        let messages = [json!({"role": "user", "content": user})];
        let body = self.body(&Request { system, messages: &messages, schema: Some(schema), max_tokens: MAX_TOKENS });
        let kept =
            self.cache.as_ref().map(|folder| folder.join(hex::encode(Sha256::digest(format!("{}\n{body}", self.url)))));
        if let Some(answer) = kept.as_ref().and_then(|path| read(&std::fs::read_to_string(path).ok()?).ok()) {
            return Ok(answer);
        } else if let Some(cause) = self.barred.get() {
            return Err(cause.clone());
        }
        // No token is shorter than a byte, so the budget holds whatever the request turns out to cost.
        let most = body.len() as u64 + MAX_TOKENS;
        let reserve = |spent: u64| Some(spent + most).filter(|&total| total <= self.budget);
        self.spent
            .try_update(Ordering::Relaxed, Ordering::Relaxed, reserve)
            .map_err(|_| format!("the budget of {} tokens is spent", self.budget))?;
        let reply = self.send(&body, None);
        let used =
            reply.as_ref().map_or(Some(0), |reply| reply.tokens.into_iter().flatten().reduce(u64::saturating_add));
        self.spent.fetch_add(used.unwrap_or(most).min(self.budget), Ordering::Relaxed);
        self.spent.fetch_sub(most, Ordering::Relaxed);
        let barring = |Fault { cause, is_lasting, .. }| {
            if is_lasting { self.barred.get_or_init(|| cause).clone() } else { cause }
        };
        let text = reply.map_err(barring)?.text;
        let answer = read(&text)?;
        // Without the cache the next scan only costs more.
        kept.iter().for_each(|path| _ = crate::store::write_file(path, text.as_bytes()));
        Ok(answer)
    }

    /// The next turn of a conversation. It has no cache and no budget.
    pub fn converse(&self, request: &Request, deadline: Instant) -> std::result::Result<Reply, Fault> {
        self.send(&self.body(request), Some(deadline))
    }

    fn body(&self, Request { system, messages, schema, max_tokens }: &Request) -> String {
        if self.is_anthropic {
            return json!({"model": self.model, "max_tokens": max_tokens, "system": system, "messages": messages})
                .to_string();
        }
        let system = json!({"role": "system", "content": system});
        let messages: Vec<&Value> = [&system].into_iter().chain(*messages).collect();
        let mut body = json!({"model": self.model, "max_completion_tokens": max_tokens, "messages": messages});
        if let Some(schema) = schema {
            body["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": true, "schema": schema}});
        }
        body.to_string()
    }

    fn send(&self, body: &str, deadline: Option<Instant>) -> std::result::Result<Reply, Fault> {
        let left = || deadline.map_or(TIMEOUT, |deadline| deadline.saturating_duration_since(Instant::now()));
        let reply = retry::persist(deadline.is_some(), || self.post(body, left())).map_err(|mut fault| {
            self.key.iter().for_each(|key| fault.cause = fault.cause.replace(key, "…"));
            fault
        })?;
        let (blocks, message) = (|| reply["content"].as_array().into_iter().flatten(), &reply["choices"][0]["message"]);
        let text: String =
            blocks().map(|block| &block["text"]).chain([&message["content"]]).filter_map(Value::as_str).collect();
        let apart = [&message["reasoning_content"], &message["reasoning"]].into_iter().find(|field| field.is_string());
        let thought: String = (blocks().map(|block| &block["thinking"]).chain(apart).filter_map(Value::as_str))
            .chain([thought_and_answer(&text).0])
            .collect();
        let hidden = reply["usage"]["completion_tokens_details"]["reasoning_tokens"].as_u64();
        let counted =
            |names: &str| names.split(' ').filter_map(|name| reply["usage"][name].as_u64()).reduce(u64::saturating_add);
        let is_openais = reply["usage"].get("prompt_tokens").is_some();
        let names = match is_openais {
            true => ["prompt_tokens", "completion_tokens"],
            false => ["input_tokens cache_read_input_tokens cache_creation_input_tokens", "output_tokens"],
        };
        Ok(Reply {
            has_reasoned: hidden > Some(0) || !thought.trim().is_empty(),
            text,
            thought,
            tokens: names.map(counted),
        })
    }

    fn post(&self, body: &str, within: Duration) -> std::result::Result<Value, Fault> {
        let request = self.agent.post(&self.url).config().timeout_global(Some(within)).build();
        let request = request.content_type("application/json");
        let request = match (&self.key, self.is_anthropic) {
            (Some(key), true) => request.header("x-api-key", key),
            (Some(key), false) => request.header("authorization", format!("Bearer {key}")),
            (None, _) => request,
        };
        let request = if self.is_anthropic { request.header("anthropic-version", "2023-06-01") } else { request };
        let mut response = request.send(body).map_err(Fault::of_connection)?;
        let text = response.body_mut().read_to_string().map_err(Fault::of_connection)?;
        serde_json::from_str(&text)
            .ok()
            // Some gateways report their own faults with a status of 200.
            .filter(|reply: &Value| reply["choices"][0].is_object() || reply["content"].is_array())
            .filter(|_| response.status().is_success())
            .ok_or_else(|| Fault::of_reply(&response, &text))
    }
}
