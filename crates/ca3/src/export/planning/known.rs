//! Which of the inputs a finished export holds already.

use std::collections::{HashMap, HashSet};

use crate::Result;
use crate::export::base::{Base, REPLACE, WHAT};
use crate::export::refusal::{option_differences, refuse, source_difference};
use crate::export::request::Request;
use crate::work::{Failed, Output, Work};

/// The works that the export holds, and the others. Those that it holds must be unchanged.
pub(super) fn split(
    base: &Base,
    request: &Request,
    output: &Output,
    works: Vec<Work>,
    failed: &[Failed],
) -> Result<(Vec<Work>, Vec<Work>)> {
    let general = &request.options.general;
    let given: HashSet<_> =
        works.iter().map(|it| &it.name).chain(failed.iter().map(|it| &it.name)).cloned().collect();
    let by_name: HashMap<_, _> =
        base.kept().iter().map(|it| (it.name.to_lowercase(), it)).collect();
    let mut unmatched = HashMap::<_, Vec<_>>::new();
    for listed in base.kept().iter().filter(|listed| !given.contains(&listed.name)) {
        unmatched.entry(listed.source).or_default().push(listed);
    }
    let (mut known, mut new, mut differences) = (Vec::new(), Vec::new(), Vec::new());
    for mut work in works {
        // A name gains or loses a parent folder as inputs with the same name come and go.
        let mut renamed = || {
            let same = unmatched
                .get_mut(&work.source)
                .filter(|_| general.append || general.delete_source)?;
            let at = same.iter().position(|listed| differs_by_parents(&listed.name, &work.name))?;
            Some(same.remove(at))
        };
        let Some(listed) = by_name.get(&work.name.to_lowercase()).copied().or_else(&mut renamed)
        else {
            new.push(work);
            continue;
        };
        differences.extend(source_difference(&work.name, listed.source, Some(work.source)));
        if !general.append {
            differences.extend(option_differences(&listed.options, &request.varying));
        }
        work.name.clone_from(&listed.name);
        known.push(work);
    }
    if !general.append && !general.delete_source {
        let gone = base.kept().iter().filter(|listed| !given.contains(&listed.name));
        differences.extend(gone.filter_map(|it| source_difference(&it.name, it.source, None)));
    }
    differences.dedup();
    let remedy = match (general.append, new.is_empty()) {
        (true, _) => "To append a recording, give it a name of its own",
        (false, true) => REPLACE,
        (false, false) => {
            "Choose another folder, or pass --append to add to it or --overwrite to replace it"
        }
    };
    refuse(output.root(), WHAT, &differences, remedy).map(|()| (known, new))
}

fn differs_by_parents(one: &str, other: &str) -> bool {
    let extends =
        |long: &str, short| long.strip_suffix(short).is_some_and(|rest| rest.ends_with('_'));
    extends(one, other) || extends(other, one)
}
