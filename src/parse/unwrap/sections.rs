//! Headings that say whose log follows, in dumps that hold many.

use super::containers::ContainerTable;
use super::labels::Labels;

/// Sections of `minikube logs` that hold a service of the machine, not a container.
const UNITS: [&[u8]; 5] = [b"kubelet", b"containerd", b"crio", b"docker", b"k3s"];

/// What a heading does to the lines after it.
pub enum Section {
    Start(Box<Labels>),
    /// A start that a person wrote, who may have ruled it off with lines of dashes.
    Title(Box<Labels>),
    End,
}

impl Section {
    #[inline]
    pub fn marked_by(line: &[u8], containers: &ContainerTable) -> Option<Self> {
        may_be_a_heading(line).then(|| Self::read(line, containers))?
    }

    #[inline]
    pub fn is_marked_by(line: &[u8]) -> bool {
        may_be_a_heading(line) && Self::read(line, &ContainerTable::default()).is_some()
    }

    fn read(line: &[u8], containers: &ContainerTable) -> Option<Self> {
        let line = str::from_utf8(line.trim_ascii_end()).ok()?;
        dump_heading(line)
            .or_else(|| arrow_heading(line, containers))
            .or_else(|| pod_title(line))
    }
}

#[inline]
fn may_be_a_heading(line: &[u8]) -> bool {
    matches!(line, [b'=' | b'-' | b'#' | b'*', ..] | [b'P', b'O', ..])
}

/// `==== START logs for container C of pod NS/POD ====`, as `kubectl cluster-info dump` writes it.
fn dump_heading(line: &str) -> Option<Section> {
    let inside = line.strip_prefix("==== ")?.strip_suffix(" ====")?;
    let (mark, rest) = inside.split_once(" logs for container ")?;
    let (container, pod) = rest.split_once(" of pod ")?;
    if mark != "START" {
        return Some(Section::End);
    }
    let mut labels = Labels::default();
    labels.set_container_path(format!("{pod}/{container}").as_bytes());
    Some(Section::Start(labels.into()))
}

/// `==> NAME <==`, as `tail` writes it for several files. `minikube logs` adds a container's id,
/// and in older versions a star.
fn arrow_heading(line: &str, containers: &ContainerTable) -> Option<Section> {
    let line = line.strip_prefix("* ").unwrap_or(line);
    let title = line.strip_prefix("==> ")?.strip_suffix(" <==")?;
    let mut labels = Labels::default();
    match title.split_once(" [") {
        Some((container, id)) => {
            labels.set_container(container.as_bytes());
            if let Some(listed) = containers.get(id.trim_start_matches('"')) {
                labels.set_listed(listed);
            }
        }
        None if UNITS.contains(&title.as_bytes()) => labels.set_unit(title.as_bytes()),
        None => labels.set_title(title.as_bytes()),
    }
    Some(Section::Start(labels.into()))
}

/// `POD: NAME` or `=== Pod: NAMESPACE/NAME Container: NAME ===`, as people's scripts write it.
fn pod_title(line: &str) -> Option<Section> {
    let title = line.trim_matches(['=', '-', '#', '*', ' ']);
    let words: Vec<&str> = title
        .split([' ', ','])
        .filter(|word| !word.is_empty())
        .take(7)
        .collect();
    let mut labels = Labels::default();
    let mut has_pod = false;
    for pair in words.chunks(2) {
        let [key, name] = pair else { return None };
        let is_name =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-./".contains(&byte);
        if !name.bytes().all(is_name) {
            return None;
        }
        match key.to_ascii_lowercase().as_str() {
            "pod:" => {
                let name = name.strip_prefix("pod/").unwrap_or(name);
                let (namespace, pod) = name.split_once('/').unwrap_or(("", name));
                labels.set_namespace(namespace.as_bytes());
                labels.set_pod(pod.as_bytes());
                has_pod = true;
            }
            "namespace:" => labels.set_namespace(name.as_bytes()),
            "container:" => labels.set_container(name.as_bytes()),
            _ => return None,
        }
    }
    has_pod.then(|| Section::Title(labels.into()))
}
