<system version="1">
  <cpu numaid="0">
    <pci busid="0000:10:00.0"><pci busid="0000:11:00.0"/><pci busid="0000:12:00.0"/></pci>
  </cpu>
  <cpu numaid="1"><pci busid="0000:21:00.0"/><pci busid="0000:22:00.0" class="0x020000"/></cpu>
</system>
%%
node.gpu=a100-sxm
node.gpus=2
nic.kind=efa
fabric.nodes=2
