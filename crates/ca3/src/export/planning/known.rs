//! Which of the inputs a finished export holds already. A recording is known by its content.

use std::collections::{HashMap, HashSet};

use ca3_format::Notes;

use super::relatives::are_related;
use super::{Scene, namesakes, renamed};
use crate::Result;
use crate::export::base::{REPLACE, WHAT};
use crate::export::refusal::{option_differences, refuse, some_of, source_difference};
use crate::index::Listed;
use crate::work::{Failed, Work};

/// Each work has the name that its content has in the export, or will have.
#[derive(Default)]
pub(super) struct Split {
    pub known: Vec<Work>,
    pub new: Vec<Work>,
    /// Further inputs with the content of one of those.
    pub twins: Vec<Work>,
}

pub(super) fn split(
    scene: Scene<'_>,
    works: Vec<Work>,
    failed: &[Failed],
    notes: &mut Notes,
) -> Result<Split> {
    let general = &scene.request.options.general;
    let (split, mut differences) = match general.append || general.delete_source {
        true => (by_content(scene, works, notes)?, Vec::new()),
        false => by_name(scene.kept, works, failed),
    };
    let known: HashSet<_> = split.known.iter().map(|work| &work.name).collect();
    for listed in scene.kept.iter().filter(|it| !general.append && known.contains(&it.name)) {
        differences.extend(option_differences(&listed.options, &scene.request.varying));
    }
    differences.dedup();
    let remedy = match split.new.is_empty() {
        true => REPLACE,
        false => {
            "Choose another folder, or pass --append to add to it or --overwrite to replace it"
        }
    };
    refuse(scene.output.root(), WHAT, &differences, remedy).map(|()| split)
}

/// For a command that can only repeat the one that made the export. Also gives how it differs from that.
fn by_name(kept: &[Listed], works: Vec<Work>, failed: &[Failed]) -> (Split, Vec<String>) {
    let given: HashSet<_> =
        works.iter().map(|it| &it.name).chain(failed.iter().map(|it| &it.name)).cloned().collect();
    let by_name: HashMap<_, _> = kept.iter().map(|it| (it.name.to_lowercase(), it)).collect();
    let (mut split, mut differences) = (Split::default(), Vec::new());
    for work in works {
        match by_name.get(&work.name.to_lowercase()) {
            Some(listed) => {
                differences.extend(source_difference(&work.name, listed.source, Some(work.source)));
                split.known.push(Work { name: listed.name.clone(), ..work });
            }
            None => split.new.push(work),
        }
    }
    let gone = kept.iter().filter(|listed| !given.contains(&listed.name));
    differences.extend(gone.filter_map(|it| source_difference(&it.name, it.source, None)));
    (split, differences)
}

fn by_content(scene: Scene<'_>, works: Vec<Work>, notes: &mut Notes) -> Result<Split> {
    let mut by_source = HashMap::<_, Vec<_>>::new();
    for listed in scene.kept {
        by_source.entry(listed.source).or_default().push(listed);
    }
    let (mut split, mut claimed) = (Split::default(), HashSet::new());
    let (mut others, mut skipped) = (Vec::new(), Vec::new());
    for work in works {
        let source = scene.inputs.source_of(&work)?;
        let distance = |it: &&&Listed| {
            (it.name != work.name, claimed.contains(&it.name), !are_related(source, it))
        };
        let same = by_source.get(&work.source);
        let Some(&listed) = same.and_then(|same| same.iter().min_by_key(distance)) else {
            others.push(work);
            continue;
        };
        if !are_related(source, listed) {
            skipped.push(format!("{} equals {}", work.name, listed.name));
        }
        let list = if claimed.insert(&listed.name) { &mut split.known } else { &mut split.twins };
        list.push(Work { name: listed.name.clone(), ..work });
    }
    if !scene.kept.is_empty() {
        let unclaimed = scene.kept.iter().filter(|listed| !claimed.contains(&listed.name));
        others = renamed::without_renamed(scene, others, notes)?;
        others = namesakes::new_takes(scene, others, unclaimed, notes)?;
    }
    let mut first = HashMap::new();
    for work in others {
        let name = first.entry(work.source).or_insert_with(|| work.name.clone());
        if *name == work.name || !scene.request.options.general.append {
            split.new.push(work);
        } else {
            skipped.push(format!("{} equals {name}", work.name));
            split.twins.push(Work { name: name.clone(), ..work });
        }
    }
    if !skipped.is_empty() {
        notes.warn(format!(
            "some inputs are not added, since their content is in the export under another name: {}",
            some_of(&skipped)
        ));
    }
    Ok(split)
}
