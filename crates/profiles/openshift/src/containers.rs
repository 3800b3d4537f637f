//! The three lists of containers in a pod, as one type.

use std::fmt;

use wherry_views::core_v1::{Container, ContainerMut, PodSpec, PodSpecMut};
use wherry_views::{Edit, ListOf, View};

#[derive(Clone, Copy)]
pub(crate) enum ContainerList {
    Init,
    Regular,
    Ephemeral,
}

impl ContainerList {
    pub const ALL: [ContainerList; 3] = [ContainerList::Init, ContainerList::Regular, ContainerList::Ephemeral];
    /// Those that a new pod can have.
    pub const AT_CREATION: [ContainerList; 2] = [ContainerList::Init, ContainerList::Regular];

    pub fn name(self) -> &'static str {
        match self {
            ContainerList::Init => "initContainers",
            ContainerList::Regular => "containers",
            ContainerList::Ephemeral => "ephemeralContainers",
        }
    }

    pub fn of<'a>(self, spec: PodSpec<'a>) -> ListOf<'a, Container<'a>> {
        match self {
            ContainerList::Init => spec.init_containers(),
            ContainerList::Regular => spec.containers(),
            ContainerList::Ephemeral => spec.ephemeral_containers().cast(),
        }
    }

    /// Calls `edit` with each container and its index.
    pub fn edit_each(self, spec: &mut PodSpecMut<'_>, mut edit: impl FnMut(usize, ContainerMut<'_>)) {
        fn each<'a>(items: impl Iterator<Item = impl Edit<'a>>, edit: &mut dyn FnMut(usize, ContainerMut<'_>)) {
            for (index, mut container) in items.enumerate() {
                edit(index, ContainerMut::of(container.raw_mut()));
            }
        }
        match self {
            ContainerList::Init => each(spec.init_containers().iter_mut(), &mut edit),
            ContainerList::Regular => each(spec.containers().iter_mut(), &mut edit),
            ContainerList::Ephemeral => each(spec.ephemeral_containers().iter_mut(), &mut edit),
        }
    }
}

impl fmt::Display for ContainerList {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}
