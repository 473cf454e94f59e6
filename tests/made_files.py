"""Small files of each kind, made by the formats' own libraries."""

import json

import nibabel
import numpy as np
import pydicom
import rasterio
from PIL import Image

UTM = {"crs": "EPSG:32618", "transform": rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)}


def noise(*shape, dtype=np.uint8, high=256, seed=0):
    return np.random.default_rng(seed).integers(0, high, shape).astype(dtype)


def picture(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def palette_picture(path, indices, colours, **options):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    image.save(path, **options)
    return path


def geotiff(path, pixels, **options):
    """`pixels` has its bands first."""
    bands = pixels.reshape(-1, *pixels.shape[-2:])
    count, height, width = bands.shape
    profile = {"count": count, "height": height, "width": width, "dtype": bands.dtype}
    with rasterio.open(path, "w", driver="GTiff", **profile, **UTM | options) as file:
        file.write(bands)
    return path


def nifti(path, volume, affine=((2, 0, 0, -10), (0, 3, 0, 5), (0, 0, 4, 7), (0, 0, 0, 1))):
    """`volume` has the axes (slice, row, column)."""
    nibabel.save(nibabel.Nifti1Image(volume.T, np.array(affine, float)), path)
    return path


def item(**attributes):
    """A DICOM sequence of one item."""
    dataset = pydicom.Dataset()
    for name, value in attributes.items():
        setattr(dataset, name, value)
    return [dataset]


def dicom(path, pixels, photometric="MONOCHROME2", bits=12, **attributes):
    scan = pydicom.Dataset()
    scan.SOPClassUID = pydicom.uid.CTImageStorage
    scan.SeriesInstanceUID = "1.2.3"
    scan.set_pixel_data(pixels, photometric, bits)
    for name, value in attributes.items():
        setattr(scan, name, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    scan.save_as(path, enforce_file_format=True)
    return path


def dicom_series(folder, volume, prefix="IM", **attributes):
    """Axial slices 2.5 mm apart, in files whose names are out of order and have no suffix."""
    for index, name in enumerate(np.random.default_rng(1).permutation(len(volume))):
        dicom(
            folder / f"{prefix}{name}",
            volume[index],
            ImagePositionPatient=[-10, -20, 2.5 * index],
            ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
            PixelSpacing=[0.5, 0.75],
            **attributes,
        )
    return folder


SERIES_AFFINE = np.array([[-0.75, 0, 0, 10], [0, -0.5, 0, 20], [0, 0, 2.5, 0], [0, 0, 0, 1]])


def rtstruct(path, structures, frame_of_reference="1.2.9"):
    """`structures` maps each name to its contours: lists of points in a patient's millimetres."""
    rois, outlines = [], []
    for number, (name, contours) in enumerate(structures.items(), 1):
        rois += item(ROINumber=number, ROIName=name)
        sequence = [
            item(
                ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
                ContourData=np.round(points, 4).ravel().tolist(),
            )[0]
            for points in contours
        ]
        outlines += item(ReferencedROINumber=number, ContourSequence=sequence)
    (dataset,) = item(
        SOPClassUID=pydicom.uid.RTStructureSetStorage,
        SOPInstanceUID="1.2.4",
        ReferencedFrameOfReferenceSequence=item(FrameOfReferenceUID=frame_of_reference),
        StructureSetROISequence=rois,
        ROIContourSequence=outlines,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, implicit_vr=True, enforce_file_format=True)
    return path


def polygons(path, shapes, crs=UTM["crs"], layer=None, **columns):
    """GeoJSON, GeoPackage or a shapefile, of Shapely's `shapes`."""
    import pyogrio.raw
    import shapely

    if path.suffix == ".geojson" and crs is None:
        rows = [{name: cells[at] for name, cells in columns.items()} for at in range(len(shapes))]
        features = [
            {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": row}
            for shape, row in zip(shapes, rows, strict=True)
        ]
        path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        return path
    cells = [
        np.array(each, object if isinstance(each[0], str) else None) for each in columns.values()
    ]
    pyogrio.raw.write(
        path,
        shapely.to_wkb(shapes),
        cells,
        list(columns),
        layer=layer,
        geometry_type="Unknown",
        crs=crs,
    )
    return path
