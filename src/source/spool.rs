//! Keeps text that cannot be read again from where it came: pipes, archives and followed logs.
//!
//! Its few files are private and unlinked, so they vanish with the process. They are never synced,
//! since etcd may share the disk.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use rustix::fs::{FallocateFlags, fallocate};

use super::{Place, Store, cause, stopped};
use crate::text;

/// Writes to one file wait for each other, so workers are spread over so many.
const FILES: usize = 4;

/// It only grows, and never past its limit.
pub struct Spool {
    folder: PathBuf,
    limit: u64,
    used: AtomicU64,
    files: [SpoolFile; FILES],
}

#[derive(Default)]
struct SpoolFile {
    length: AtomicU64,
    /// Made when it is first needed. If that fails, this holds why.
    store: OnceLock<Result<Arc<Store>, String>>,
}

impl Spool {
    pub fn new(folder: PathBuf, limit: u64) -> Self {
        Self {
            folder,
            limit,
            used: AtomicU64::new(0),
            files: Default::default(),
        }
    }

    pub fn keep(&self, bytes: &[u8]) -> io::Result<Place> {
        let create =
            || tempfile::tempfile_in(&self.folder).map(|file| Arc::new(Store::Spool(file)));
        let own = &self.files[rayon::current_thread_index().unwrap_or(0) % FILES];
        let store = own
            .store
            .get_or_init(|| create().map_err(|error| self.failure(&error).to_string()));
        let store = store.clone().map_err(stopped)?;
        self.reserve(bytes.len())?;
        let offset = own.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        if let Store::Spool(file) = &*store {
            allocate_ahead(file, offset..offset + bytes.len() as u64);
            file.write_all_at(bytes, offset)
                .map_err(|error| self.failure(&error))?;
        }
        Ok(Place {
            store,
            offset,
            length: bytes.len() as u64,
        })
    }

    /// Copies a stream to a file of its own, for a reader that must seek.
    ///
    /// What came before an error is kept, and the error is returned with it.
    pub fn copy(&self, reader: &mut dyn Read) -> io::Result<(File, Option<io::Error>)> {
        let mut file = tempfile::tempfile_in(&self.folder).map_err(|error| self.failure(&error))?;
        let mut buffer = vec![0; 1 << 18];
        let damage = loop {
            match reader.read(&mut buffer) {
                Ok(0) => break None,
                Ok(length) => {
                    self.reserve(length)?;
                    file.write_all(&buffer[..length])
                        .map_err(|error| self.failure(&error))?;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => break Some(error),
            }
        };
        file.rewind()?;
        Ok((file, damage))
    }

    fn reserve(&self, length: usize) -> io::Result<()> {
        let used = self.used.fetch_add(length as u64, Ordering::Relaxed);
        if used + length as u64 > self.limit {
            let limit = text::size(self.limit);
            return Err(stopped(format!(
                "the spool is full at {limit}, so reading stopped; raise --spool-limit"
            )));
        }
        Ok(())
    }

    fn failure(&self, error: &io::Error) -> io::Error {
        let folder = self.folder.display();
        let cause = cause(error);
        stopped(format!(
            "cannot write the spool in {folder} ({cause}), so reading stopped; \
             move it with --spool-dir"
        ))
    }
}

/// A file system takes writes quicker into room that it has allocated in one piece.
fn allocate_ahead(file: &File, written: Range<u64>) {
    const STEP: u64 = 16 << 20;
    if written.start / STEP < written.end / STEP {
        // If there is no room, the write that needs it says so.
        let _ = fallocate(file, FallocateFlags::empty(), written.end, STEP);
    }
}
