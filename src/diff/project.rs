//! The files that an audit can see: the changed ones, and on demand the rest of the base.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{File, SIDES, Side};
use super::lang::{self, Lang};
use super::role::{Class, module_name};
use super::syntax::Span;
use super::unit::Unit;
use super::{excerpt, fragment};
use crate::config::Config;
use crate::git::{Base, Change};

/// Parsed files are kept until their sources add up to this; a tree takes about twelve times its source.
const CACHED_SOURCE_BYTES: usize = 6 << 20;
/// Unchanged files are read this many at a time.
const READ_BATCH: usize = 256;
/// Texts of unchanged files are kept until they add up to this.
const CACHED_TEXT_BYTES: usize = 48 << 20;

pub type Pair = [Option<Arc<Unit>>; 2];

/// An unchanged file.
pub struct Still {
    pub id: u32,
    pub path: String,
    pub class: Class,
}

struct Cache<T> {
    items: FxHashMap<u32, T>,
    bytes: usize,
}

impl<T: Clone> Cache<T> {
    fn locked() -> Mutex<Self> {
        Mutex::new(Self { items: FxHashMap::default(), bytes: 0 })
    }

    fn get(cache: &Mutex<Self>, id: u32) -> Option<T> {
        cache.lock().unwrap_or_else(PoisonError::into_inner).items.get(&id).cloned()
    }

    fn put(cache: &Mutex<Self>, id: u32, item: &T, bytes: usize, limit: usize) {
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        if cache.bytes > limit {
            (cache.items, cache.bytes) = Default::default();
        }
        cache.bytes += bytes;
        cache.items.insert(id, item.clone());
    }
}

pub struct Project<'a> {
    pub files: Vec<File<'a>>,
    config: &'a Config,
    base: Option<&'a dyn Base>,
    still: OnceLock<Vec<Still>>,
    by_module: [OnceLock<FxHashMap<String, Vec<u32>>>; 2],
    pairs: Mutex<Cache<Pair>>,
    units: Mutex<Cache<Option<Arc<Unit>>>>,
    texts: Mutex<Cache<Option<Arc<str>>>>,
}

impl<'a> Project<'a> {
    pub fn new(change: &'a Change, config: &'a Config) -> Self {
        Self {
            files: change.files.par_iter().enumerate().map(|(i, file)| File::new(i, file, config)).collect(),
            config,
            base: change.base.as_deref(),
            still: OnceLock::new(),
            by_module: Default::default(),
            pairs: Cache::locked(),
            units: Cache::locked(),
            texts: Cache::locked(),
        }
    }

    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// The changed file and the side that an id stands for.
    pub fn changed(&self, id: u32) -> Option<(&File<'a>, Side)> {
        Some((self.files.get(id as usize / 2)?, SIDES[id as usize % 2]))
    }

    /// Whether a line of `at` is added or removed by the change.
    pub fn touches(&self, at: Span) -> bool {
        at.line > 0 && self.changed(at.file).is_some_and(|(file, side)| file.touches(side, at))
    }

    pub fn still(&self) -> &[Still] {
        // No parallel work here: a thread that waited for it could take up a job that asks for this list.
        self.still.get_or_init(|| self.unchanged().map(|file| self.classed(file)).collect())
    }

    /// Makes `still` ready, on every core.
    pub fn class_ahead(&self) {
        let files: Vec<_> = self.unchanged().collect();
        let _ = self.still.set(files.into_par_iter().map(|file| self.classed(file)).collect());
    }

    fn unchanged(&self) -> impl Iterator<Item = (&String, u32)> {
        let changed: FxHashSet<&str> = self.files.iter().map(|file| file.path(Side::Old)).collect();
        let paths = self.base.map_or(&[][..], |base| base.paths()).iter();
        paths.filter(move |path| !changed.contains(path.as_str())).zip(2 * self.files.len() as u32..)
    }

    fn classed(&self, (path, id): (&String, u32)) -> Still {
        Still { id, path: path.clone(), class: Class::of(path, self.config) }
    }

    fn still_by_id(&self, id: u32) -> Option<&Still> {
        self.still().get(id as usize - 2 * self.files.len())
    }

    pub fn path(&self, id: u32) -> &str {
        match self.changed(id) {
            Some((file, side)) => file.path(side),
            None => self.still_by_id(id).map_or("", |still| &still.path),
        }
    }

    /// What a file is, going by its path on that one side.
    pub fn class_of(&self, id: u32) -> Class {
        Class::of(self.path(id), self.config)
    }

    /// Every file of one side: its id, path and class.
    pub fn all(&self, side: Side) -> impl Iterator<Item = (u32, &str, Class)> {
        let changed = self.files.iter().filter(move |file| file.content(side).is_some());
        let changed = changed.map(move |file| (file.id(side), file.path(side), file.class));
        changed.chain(self.still().iter().map(|still| (still.id, still.path.as_str(), still.class)))
    }

    /// The test files of one side that would be imported by one of `names`.
    pub fn support<'s>(&'s self, side: Side, names: &'s [&str]) -> impl Iterator<Item = (u32, &'s str)> {
        let index = self.by_module[side as usize].get_or_init(|| {
            let mut index: FxHashMap<String, Vec<u32>> = FxHashMap::default();
            for (id, path, _) in self.all(side).filter(|&(.., class)| class == Class::Test) {
                index.entry(module_name(path).to_owned()).or_default().push(id);
            }
            index
        });
        names.iter().filter_map(|name| index.get(*name)).flatten().map(|&id| (id, self.path(id)))
    }

    pub fn text(&self, id: u32) -> Option<Arc<str>> {
        self.texts(&[id]).pop().flatten()
    }

    fn texts(&self, ids: &[u32]) -> Vec<Option<Arc<str>>> {
        let known = |&id: &u32| match self.changed(id) {
            Some((file, side)) => Some(file.text(side).cloned()),
            None => Cache::get(&self.texts, id),
        };
        let known: Vec<_> = ids.iter().map(known).collect();
        let missing: Vec<&str> =
            ids.iter().zip(&known).filter(|(_, text)| text.is_none()).map(|(&id, _)| self.path(id)).collect();
        let mut read =
            self.base.filter(|_| !missing.is_empty()).map(|base| base.read(&missing)).unwrap_or_default().into_iter();
        let mut fetch = |id: u32| {
            let text = read.next().flatten();
            Cache::put(&self.texts, id, &text, text.as_ref().map_or(0, |text| text.len()), CACHED_TEXT_BYTES);
            text
        };
        ids.iter().zip(known).map(|(&id, text)| text.unwrap_or_else(|| fetch(id))).collect()
    }

    /// Those of `ids` whose text passes `test`.
    pub fn search(&self, ids: impl Iterator<Item = u32>, test: impl Fn(&str) -> bool) -> Vec<u32> {
        let ids: Vec<u32> = ids.collect();
        let batches = ids.chunks(READ_BATCH).flat_map(|batch| batch.iter().zip(self.texts(batch)));
        batches.filter(|(_, text)| text.as_ref().is_some_and(|text| test(text))).map(|(&id, _)| id).collect()
    }

    /// The files of one side that may hold tests in a language's family.
    pub fn test_files(&self, side: Side, lang: Lang) -> impl Iterator<Item = u32> {
        let holds_tests = move |class| class == Class::Test || class == Class::Code && lang == Lang::Rust;
        let in_family = move |path| Lang::of(path).is_some_and(|other| other.family() == lang.family());
        self.all(side).filter(move |&(_, path, class)| holds_tests(class) && in_family(path)).map(|(id, ..)| id)
    }

    /// Parses the program's changed files for later, unless they are too many to keep.
    pub fn parse_ahead(&self) {
        let sources = || {
            self.files.par_iter().filter(|file| file.class == Class::Code && file.lang(Side::New) != Some(Lang::Rust))
        };
        if sources().map(|file| file.text_or_empty(Side::New).len()).sum::<usize>() < CACHED_SOURCE_BYTES / 4 {
            sources().for_each(|file| drop(self.pair(file)));
        }
    }

    /// Both sides of a changed file. Functions that did not change may be left out.
    pub fn pair(&self, file: &File) -> Pair {
        self.parsed_pair(file, false)
    }

    pub fn whole_pair(&self, file: &File) -> Pair {
        self.parsed_pair(file, true)
    }

    fn parsed_pair(&self, file: &File, whole: bool) -> Pair {
        let key = |whole| 2 * file.index as u32 + u32::from(whole);
        if let Some(pair) = Cache::get(&self.pairs, key(whole)).or_else(|| Cache::get(&self.pairs, key(true))) {
            return pair;
        }
        let excerpts = if whole { None } else { excerpt::of(file) };
        let whole = excerpts.is_none();
        let texts = excerpts.or_else(|| fragment::scaffolded(file)).map_or_else(
            || SIDES.map(|side| file.text(side).cloned()),
            |texts| texts.map(|text| Some(Arc::from(text))),
        );
        let sources = SIDES.map(|side| file.lang(side).zip(texts[side as usize].clone()));
        let ids = SIDES.map(|side| file.id(side));
        let parsed = match &sources {
            [Some((lang, before)), Some((other, after))] if lang == other => {
                lang::parse_pair(*lang, [before, after], ids).map(Some)
            }
            _ => [0, 1].map(|i| sources[i].as_ref().map(|(lang, text)| lang::parse(*lang, text, ids[i]))),
        };
        let mut parsed = parsed.into_iter();
        let pair = SIDES.map(|side| {
            let (parsed, (lang, text)) = parsed.next().flatten().zip(sources[side as usize].clone())?;
            Some(Arc::new(Unit::new(file.path(side), lang, text, parsed, file.class < Class::Manifest)))
        });
        // A syntax error in an excerpt may be of our own making.
        if !whole && pair.iter().flatten().any(|unit| !unit.errors.is_empty()) {
            return self.parsed_pair(file, true);
        }
        let bytes = pair.iter().flatten().map(|unit| unit.text.len()).sum();
        Cache::put(&self.pairs, key(whole), &pair, bytes, CACHED_SOURCE_BYTES);
        pair
    }

    /// A file parsed whole.
    pub fn unit(&self, id: u32) -> Option<Arc<Unit>> {
        if let Some((file, side)) = self.changed(id) {
            return self.whole_pair(file)[side as usize].clone();
        }
        Cache::get(&self.units, id).unwrap_or_else(|| {
            let still = self.still_by_id(id)?;
            let unit = Lang::of(&still.path).zip(self.text(id)).map(|(lang, text)| {
                let parsed = lang::parse(lang, &text, id);
                Arc::new(Unit::new(&still.path, lang, text, parsed, still.class < Class::Manifest))
            });
            Cache::put(
                &self.units,
                id,
                &unit,
                unit.as_ref().map_or(0, |unit| unit.text.len()),
                CACHED_SOURCE_BYTES / 2,
            );
            unit
        })
    }
}

/// Whether `text` holds `word`, and not as a part of a longer name or number.
pub fn has_token(text: &str, word: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    !word.is_empty()
        && memchr::memmem::find_iter(text.as_bytes(), word).any(|at| {
            let joined_left = word.starts_with(is_word) && text[..at].ends_with(is_word);
            let joined_right = word.ends_with(is_word) && text[at + word.len()..].starts_with(is_word);
            !joined_left && !joined_right
        })
}
