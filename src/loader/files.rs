//! Files and folders that are read once.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::item::Item;
use super::repeats::{self, ReadFile};
use super::role::{self, Role};
use super::shared::Shared;
use super::stream::{Decoder, Stream};
use super::text::{self, Counted};
use super::{bundle, saved};
use crate::model::Naming;
use crate::source::sniff::Peeked;
use crate::source::walk::{self, Walked};
use crate::source::{Place, Store, identity, layout};
use crate::time::from_system_time;

const MOST_THREADS: usize = 32;
/// Files of one size whose starts have one checksum are then compared whole.
const CHECKED_START: u64 = 64 << 10;

/// A path that the user named, and which of the inputs it is.
pub struct GivenPath {
    pub input: usize,
    pub path: PathBuf,
}

/// A file on disk.
struct Listed {
    item: Item,
    path: PathBuf,
    metadata: Metadata,
}

/// A file that is going to be read. Naming it beforehand keeps the result apart from the timing.
struct Job {
    file: Listed,
    naming: Naming,
}

pub fn read_all(shared: &Shared, paths: Vec<GivenPath>) {
    let jobs = plan(shared, paths);
    shared.expect(jobs.iter().map(|job| job.file.metadata.len()).sum());

    // Plain threads take the files in turn, so that only a few are open at once.
    let (queue, waiting) = crossbeam_channel::unbounded();
    for job in &jobs {
        // The receiver is still here.
        let _ = queue.send(job);
    }
    let work = || {
        for job in waiting.try_iter() {
            if let Err(error) = read_file(shared, job) {
                shared.fail(&job.file.item.shown, &error);
            }
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for _ in 1..cores.min(jobs.len()).min(MOST_THREADS) {
            scope.spawn(work);
        }
        work();
    });
    let read = jobs.iter().map(|job| ReadFile {
        item: job.file.item.clone(),
        number: job.naming.file,
    });
    repeats::take_back(shared, &read.collect::<Vec<_>>());
    saved::publish(shared);
}

/// A job for each file, however many names it has.
fn plan(shared: &Shared, paths: Vec<GivenPath>) -> Vec<Job> {
    let mut jobs = Vec::new();
    let mut first_names = HashMap::default();
    for mut file in paths.into_iter().flat_map(|given| list(shared, given)) {
        let identity = identity(&file.metadata);
        if let Some(first) = first_names.get(&identity) {
            shared.skip(&file.item.shown, format!("the same file as {first}"));
            continue;
        }
        first_names.insert(identity, file.item.shown.clone());
        file.item.modified = file.metadata.modified().ok().map(from_system_time);
        let naming = file.item.naming(shared);
        shared.catalog().id_for(&naming.name);
        jobs.push(Job { file, naming });
    }
    jobs
}

fn list(shared: &Shared, GivenPath { input, path }: GivenPath) -> Vec<Listed> {
    let shown = path.to_string_lossy().into_owned();
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => {
            without_copies(shared, list_folder(shared, input, &path))
        }
        Ok(metadata) => vec![Listed {
            item: Item::given(shared, input, shown),
            path,
            metadata,
        }],
        Err(error) => {
            shared.fail(&shown, &error);
            Vec::new()
        }
    }
}

fn list_folder(shared: &Shared, input: usize, root: &Path) -> Vec<Listed> {
    let item = |path: &Path| Item::in_folder(shared, input, root, path);
    let mut files = Vec::new();
    for walked in walk::walk(root, usize::MAX) {
        match walked {
            Walked::File(path, metadata) => files.push(Listed {
                item: item(&path),
                path,
                metadata,
            }),
            Walked::Folder(_) => {}
            Walked::Skipped(path, reason) => shared.skip(&item(&path).shown, reason),
            Walked::Failed(path, error) => shared.fail(&path.to_string_lossy(), &error),
        }
    }
    files
}

fn without_copies(shared: &Shared, mut files: Vec<Listed>) -> Vec<Listed> {
    // Of two copies the kubelet's own is kept, since its name says which run it is of.
    files.sort_by_cached_key(|file| (file.path.is_symlink(), file.item.is_second_choice()));
    let mut files_of_size = HashMap::<u64, usize>::default();
    for file in &files {
        *files_of_size.entry(file.metadata.len()).or_default() += 1;
    }
    let mut kept: Vec<Listed> = Vec::new();
    // The indexes in `kept` of files that have the same size, checksum and pod.
    let mut alike = HashMap::<_, Vec<usize>>::default();
    for file in files {
        let size = file.metadata.len();
        if size > 0
            && files_of_size[&size] > 1
            && layout::whole_of(&file.item.full).is_none()
            && role::by_name(&file.item).is_none()
            && let Ok(checksum) = walk::checksum(&file.path, CHECKED_START)
        {
            let alike = alike.entry((size, checksum, file.item.pod())).or_default();
            let mut others = alike.iter().map(|&index| &kept[index]);
            if let Some(first) = others.find(|other| walk::have_same_bytes(&file.path, &other.path))
            {
                let first = layout::shortened(&first.item.shown);
                shared.skip(&file.item.shown, format!("a copy of {first}"));
                continue;
            }
            alike.push(kept.len());
        }
        kept.push(file);
    }
    kept
}

fn read_file(shared: &Shared, job: &Job) -> io::Result<()> {
    let item = &job.file.item;
    let file = File::open(&job.file.path)?;
    let mut peeked = Peeked::new(&file);
    let role = role::decide(item, peeked.start());
    if role != Role::Log {
        let reader = Counted {
            shared,
            reader: peeked,
            left: job.file.metadata.len(),
        };
        return match role {
            Role::Manifest => saved::read_manifest(shared, item, reader),
            _ => bundle::read(shared, item, Some(&file), reader),
        };
    }
    let start = peeked.start().to_vec();
    let length = file.metadata()?.len();
    let naming = job.naming.clone();
    // Files under /proc and the like have text but no length.
    if length < start.len() as u64 {
        let stream = Stream::new(shared, naming, item.is_alone);
        return stream.read_all(Decoder::default(), &mut peeked);
    }
    drop(peeked);
    let place = Place {
        store: Store::file(job.file.path.clone(), file)?.into(),
        offset: 0,
        length,
    };
    text::read(shared, naming, place, &start, item.is_alone)
}
