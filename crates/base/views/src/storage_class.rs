use crate::Text;
use crate::core_v1::PersistentVolumeClaim;
use crate::meta_v1::ObjectMeta;

pub const STORAGE_CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// Of a claim or a volume. The annotation that came before the field still wins.
pub fn storage_class<'a>(metadata: ObjectMeta<'a>, field: Text<'a>) -> &'a str {
    metadata.annotations().get(STORAGE_CLASS_ANNOTATION).unwrap_or(field).get()
}

impl<'a> PersistentVolumeClaim<'a> {
    pub fn storage_class(self) -> Option<&'a str> {
        let class = storage_class(self.metadata(), self.spec().storage_class_name());
        (!class.is_empty()).then_some(class)
    }
}
